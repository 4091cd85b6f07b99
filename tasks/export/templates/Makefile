# make predict    a program for this computer, which reads standard input
# make check      the self-test, on this computer
# make emulate    the self-test on an emulated Cortex-M4F, and the flash that the model takes there.
#                 With SOUND=FILE, also that recording's events, the instructions and the RAM.

CFLAGS ?= -O2 -Wall -Wextra -pedantic
SOURCES = model.c $(wildcard *.h)

predict: extras/predict.c $(SOURCES)
	$(CC) -std=c99 $(CFLAGS) $(LDFLAGS) -o $@ extras/predict.c model.c -lm

check: self-test
	$(RUN) ./self-test

self-test: extras/check.c extras/check_data.h $(SOURCES)
	$(CC) -std=c99 $(CFLAGS) $(LDFLAGS) -o $@ extras/check.c model.c -lm

ARM = arm-none-eabi-gcc -std=c99 -O2 -Wall -Wextra -mcpu=cortex-m4 -mthumb -mfloat-abi=hard \
      -mfpu=fpv4-sp-d16
BOARD = extras/m4.o extras/startup.c --specs=rdimon.specs -lm -Wl,--section-start=.vectors=0
QEMU = qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -semihosting \
       -icount shift=0 -kernel
CALLS = reset push push_pcm16 flush step finish labels
RATE = $(shell sed -n 's/^.define MODEL_RATE //p' model_config.h)

emulate: emulate-check emulate-flash $(if $(SOUND),emulate-measure)

extras/m4.o: $(SOURCES)
	@command -v arm-none-eabi-gcc >/dev/null && command -v qemu-system-arm >/dev/null || { echo \
	    "install gcc-arm-none-eabi, libnewlib-arm-none-eabi, qemu-system-arm and sox"; exit 1; }
	@$(ARM) -c model.c -o $@

emulate-check: extras/m4.o
	@$(ARM) extras/check.c $(BOARD) -o extras/check.elf
	@$(QEMU) extras/check.elf

emulate-flash: extras/m4.o
	@$(ARM) extras/m4.o -nostartfiles --specs=nano.specs -lm -o extras/flash.elf \
	    -Wl,--gc-sections,-e,model_reset $(CALLS:%=-u model_%)
	@cd extras && arm-none-eabi-size flash.elf

# It runs samples.raw, which holds 16-bit samples at the model's rate.
emulate-measure: extras/m4.o
ifdef SOUND
	@grep -q 'RAW_FORMAT "s16"' model_config.h || { echo "this model does not take sound"; exit 1; }
	@cd "$(PWD)" && sox -D "$(SOUND)" -t raw -e signed -b 16 -c 1 -r $(RATE) "$(CURDIR)/samples.raw"
endif
	@$(ARM) -Iextras extras/measure.c $(BOARD) -o extras/measure.elf
	@$(QEMU) extras/measure.elf

clean:
	rm -f predict self-test extras/*.o extras/*.elf

.PHONY: check emulate emulate-check emulate-flash emulate-measure clean
