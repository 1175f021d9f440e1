KDSL := $(shell pkg-config --variable=kdsl kdsl-runtime)
CPPFLAGS += $(shell pkg-config --cflags kdsl-runtime)
LDLIBS += $(shell pkg-config --libs kdsl-runtime)
vpath %.kdsl ..

roots: main.o quartic.kdsl.o
	$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

main.o: quartic.kdsl.h

%.kdsl.c %.kdsl.h: %.kdsl
	$(KDSL) compile $< --host $*.kdsl.c --header $*.kdsl.h --depfile $*.kdsl.d

.SECONDARY:
-include $(wildcard *.kdsl.d)
