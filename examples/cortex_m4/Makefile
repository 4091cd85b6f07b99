# make -f .../cortex_m4/Makefile, in a folder written by `nnlite export --name model`.
#
#   measure   runs samples.raw on an emulated Cortex-M4F: instructions per 160 samples, and RAM
#   flash     the size of the model with all that it takes from libm and libgcc
#   check     the self-test, on the emulated board

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
ARM = arm-none-eabi-gcc -std=c99 -O2 -Wall -Wextra -Werror -I. -Wl,--gc-sections \
      -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16
BOARD = $(HERE)startup.c model.c --specs=rdimon.specs -lm -Wl,--section-start=.vectors=0,--no-gc-sections
QEMU = qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -semihosting \
       -icount shift=0 -kernel

measure:
	$(ARM) $(HERE)measure.c $(BOARD) -o measure.elf
	$(QEMU) measure.elf

flash:
	$(ARM) model.c -nostartfiles --specs=nano.specs -lm -o flash.elf \
	    -Wl,-e,model_reset,-u,model_push,-u,model_push_pcm16,-u,model_flush,-u,model_step,-u,model_labels
	arm-none-eabi-size flash.elf

check:
	$(ARM) check.c $(BOARD) -o check.elf
	$(QEMU) check.elf

.PHONY: measure flash check
