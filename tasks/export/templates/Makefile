CFLAGS ?= -O2 -Wall -Wextra -pedantic
SOURCES = model.c $(wildcard *.h)

predict: extras/predict.c $(SOURCES)
	$(CC) -std=c99 $(CFLAGS) $(LDFLAGS) -o $@ extras/predict.c model.c -lm

check: self-test
	$(RUN) ./self-test

self-test: extras/check.c extras/check_data.h $(SOURCES)
	$(CC) -std=c99 $(CFLAGS) $(LDFLAGS) -o $@ extras/check.c model.c -lm

clean:
	rm -f predict self-test

.PHONY: check clean
