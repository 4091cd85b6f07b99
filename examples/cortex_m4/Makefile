# Takes an export to an emulated Cortex-M4F, one step at a time. `make -C FOLDER emulate` does all.
#
#     make -f examples/cortex_m4/Makefile FOLDER=pig SOUND=barn.wav check flash measure
#
#   check     runs the self-test on the emulated board
#   flash     gives the size of the model, with all that it takes from the C library
#   measure   runs SOUND, or else FOLDER/samples.raw, and prints the events, instructions and RAM
#
# FOLDER is what `nnlite export` wrote, and by default the current one. The board's start-up code
# and the measuring program are in its extras/.

FOLDER = .

.PHONY: all check flash measure

all: check flash measure

check flash measure:
	@$(MAKE) -s -C "$(FOLDER)" emulate-$@
