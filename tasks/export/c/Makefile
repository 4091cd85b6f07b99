CFLAGS ?= -O2 -Wall -Wextra -pedantic
SOURCES = model.c $(wildcard *.h)

predict: predict.c $(SOURCES)
	$(CC) -std=c99 $(CFLAGS) $(LDFLAGS) -o $@ predict.c model.c -lm

check: self-test
	$(RUN) ./self-test

self-test: check.c $(SOURCES)
	$(CC) -std=c99 $(CFLAGS) $(LDFLAGS) -o $@ check.c model.c -lm

clean:
	rm -f predict self-test

.PHONY: check clean
