# Builds the workloads' inputs in the current folder: make -f .../bench/workloads/Makefile TARGET

here := $(dir $(lastword $(MAKEFILE_LIST)))
scripts := w.sql w.py w.pl w.lua w.js
held_out_scripts := words.awk words.jq sieve.sh pi.bc redis-client

.DELETE_ON_ERROR:

measure: $(here)../measure.c
	gcc -O2 -D_GNU_SOURCE $< -o $@

text2.txt text8.txt text24.txt big.c &: $(here)generate.py
	python3 $< texts

project tree: $(here)generate.py
	rm -rf $@
	python3 $< $@

gcc:
	ln -sfn "$$(dirname "$$(gcc -print-prog-name=cc1)")" $@

$(scripts): %: $(here)main/%
	cp $< $@

$(held_out_scripts): %: $(here)held-out/%
	cp $< $@

fp: $(here)main/fp.c
	gcc -O2 $< -o $@ -lm

W.class: $(here)main/W.java
	javac -d . $<

threads avx512: %: $(here)held-out/%.c
	gcc -O3 -pthread $< -o $@

virtual: $(here)held-out/virtual.cpp
	g++ -O2 -pthread $< -o $@

goroutines: $(here)held-out/goroutines.go
	GOCACHE="$(CURDIR)/go-cache" go build -o $@ $<

collections: $(here)held-out/collections.rs
	rustc -O $< -o $@
