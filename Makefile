# The package, and any R packages that are missing, go into out/library.
LIBRARY := $(CURDIR)/out/library
export R_LIBS := $(LIBRARY)$(if $(R_LIBS),:$(R_LIBS))
C_FILES := $(wildcard src/*.c src/*/*.c)
C_HEADERS := $(wildcard src/*/*.h)
C_FLAGS = -Isrc $(patsubst -I%,-isystem %,$(shell R CMD config --cppflags))
SANITIZERS := -fsanitize=address,undefined,float-cast-overflow
VALGRIND := valgrind -q --error-exitcode=1 --leak-check=full --show-leak-kinds=definite
CHECK_FLAGS := --as-cran
STRICT := -std=gnu17 -O2 -Wall -Wextra -pedantic -Werror -Wstrict-prototypes -Wshadow

.PHONY: install demo test document stale lint lint-r lint-c check sanitize torture interrupt clean

$(LIBRARY):
	mkdir -p $@

install: | $(LIBRARY)
	Rscript tools/dependencies.R Imports
	R CMD INSTALL --preclean --clean --library="$(LIBRARY)" .

demo: install
	Rscript tools/demo.R

test: install
	Rscript tools/dependencies.R Config/Needs/test
	Rscript tools/test.R '$(ONLY)'

document: | $(LIBRARY)
	Rscript tools/dependencies.R Imports Config/Needs/lint
	Rscript tools/document.R

# Fails when man/ or NAMESPACE differs from what the roxygen comments give.
stale: | $(LIBRARY)
	rm -rf out/fresh && mkdir out/fresh && cp -R DESCRIPTION R out/fresh
	cd out/fresh && Rscript ../../tools/document.R 2> ../document.log
	diff NAMESPACE out/fresh/NAMESPACE && diff -r -x figures man out/fresh/man

lint: lint-r lint-c

lint-r: install
	Rscript tools/dependencies.R Config/Needs/lint
	Rscript tools/lint.R

lint-c:
	# tsort fails if folders, or the headers of one, include each other in a circle.
	grep -H '^#include "[a-z]*/' $(C_FILES) $(C_HEADERS) | sed -E 's|src/([a-z.]+).*"([a-z]+)/.*|\1 \2|' | tsort > /dev/null
	cd src && grep -H '^#include "[a-z_]*[.]h' */*.h | sed -E 's|([a-z]+/)([a-z_.0-9]+):.*"(.*)"|\1\2 \1\3|' | tsort > /dev/null
	clang-format --dry-run --Werror $(C_FILES) $(C_HEADERS)
	echo $(C_FILES) | xargs -n 1 -P 2 gcc $(STRICT) $(C_FLAGS) -o /dev/null -c
	echo $(C_FILES) | xargs -n 4 -P 2 sh -c 'clang-tidy --quiet "$$@" -- $(STRICT) $(C_FLAGS)' tidy

check: | $(LIBRARY)
	Rscript tools/dependencies.R Imports Config/Needs/test Config/Needs/check
	cd out && rm -f cits_*.tar.gz && R CMD build .. && \
	  _R_CHECK_SYSTEM_CLOCK_=false _R_CHECK_FORCE_SUGGESTS_=false _R_CHECK_CRAN_INCOMING_REMOTE_=false \
	  R CMD check $(CHECK_FLAGS) --no-manual cits_*.tar.gz
	! grep -E '^Status:.*(ERROR|WARNING)' out/cits.Rcheck/00check.log

# The tests under AddressSanitizer and UBSan. R itself leaks by design, so leaks are left to `torture`.
sanitize: install
	mkdir -p out/sanitized
	echo 'CFLAGS = -g -O1 -fno-omit-frame-pointer $(SANITIZERS) -fno-sanitize-recover=all' > out/Makevars
	echo 'LDFLAGS += $(SANITIZERS)' >> out/Makevars
	R_MAKEVARS_USER="$(CURDIR)/out/Makevars" \
	  R CMD INSTALL --preclean --clean --no-test-load --library=out/sanitized .
	R_LIBS="$(CURDIR)/out/sanitized:$$R_LIBS" ASAN_OPTIONS=detect_leaks=0 \
	  LD_PRELOAD="$$(gcc -print-file-name=libasan.so)" Rscript tools/test.R '$(ONLY)'

# Every entry point under gctorture(), then under valgrind.
torture: install
	Rscript tools/entry-points.R torture
	R -d '$(VALGRIND)' --vanilla -s -f tools/entry-points.R

interrupt: install
	Rscript tools/interrupt.R

clean:
	rm -rf out src/*.o src/*/*.o src/*.so
