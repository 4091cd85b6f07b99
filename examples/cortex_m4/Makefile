# Takes an exported detector to an emulated Cortex-M4F:
#
#     make -f examples/cortex_m4/Makefile FOLDER=pig SOUND=barn.wav
#
#   check     runs the self-test on the emulated board
#   flash     gives the size of the model, with all that it takes from the C library
#   measure   runs SOUND, or else FOLDER/samples.raw, and prints the events, instructions and RAM
#
# FOLDER is what `nnlite export` wrote, and by default this one. SOUND needs sox.

FOLDER = .
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
CONFIG := $(firstword $(wildcard $(FOLDER)/*_config.h))
NAME := $(patsubst %_config.h,%,$(notdir $(CONFIG)))
ifeq ($(NAME),)
$(error $(FOLDER) holds no export; give FOLDER=, the folder that `nnlite export` wrote)
endif
UPPER := $(shell echo $(NAME) | tr a-z A-Z)
RATE := $(shell sed -n 's/^.define $(UPPER)_RATE //p' $(CONFIG))
BUILD = $(FOLDER)/build
CALLS = reset push push_pcm16 flush step finish labels

ARM = arm-none-eabi-gcc -std=c99 -O2 -Wall -Wextra -Werror -iquote $(FOLDER) $(FOLDER)/$(NAME).c \
      -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16
BOARD = -I$(HERE) $(HERE)startup.c --specs=rdimon.specs -lm -Wl,--section-start=.vectors=0
QEMU = qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -semihosting \
       -icount shift=0 -kernel

.SILENT:
.PHONY: all check flash measure

all: check flash measure

check: | $(BUILD)
	$(ARM) $(FOLDER)/extras/check.c $(BOARD) -o $(BUILD)/check.elf
	$(QEMU) $(BUILD)/check.elf

flash: | $(BUILD)
	$(ARM) -nostartfiles --specs=nano.specs -lm -o $(BUILD)/flash.elf \
	    -Wl,--gc-sections,-e,$(NAME)_reset $(CALLS:%=-u $(NAME)_%)
	cd $(BUILD) && arm-none-eabi-size flash.elf

measure: | $(BUILD)
ifdef SOUND
	sox -D "$(SOUND)" -t raw -e signed -b 16 -c 1 -r $(RATE) $(FOLDER)/samples.raw
endif
	sed -e 's/MODEL_/@/g; s/model\([_.]\)/$(NAME)\1/g; s/@/$(UPPER)_/g' $(HERE)measure.c >$(BUILD)/measure.c
	$(ARM) $(BUILD)/measure.c $(BOARD) -o $(BUILD)/measure.elf
	cd $(FOLDER) && $(QEMU) build/measure.elf

$(BUILD):
	mkdir $@
