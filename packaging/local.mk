if COMPILE_CJSON
libtimem_a_LIBADD = cJSON.$(OBJEXT)
CLEANFILES += cJSON.$(OBJEXT)

# Without timem's warnings, which it was not written for.
cJSON.$(OBJEXT): $(CJSON_FILE)
	$(AM_V_CC)$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $(CJSON_FILE)
endif

EXTRA_DIST += packaging tests/package

dist_examples_DATA = examples/timem.smk
modulefilesdir = $(examplesdir)/modulefiles
dist_modulefiles_DATA = examples/modulefiles/timem

# Both packages are built in a copy of the source, in this folder.
package_work = package-build
.PHONY: archive conda-package package-sources clean-packages

package-sources:
	@test -n "$(DYGRAPHS_LICENCE)" || \
		{ echo "A package needs dygraphs and its licence: see --with-dygraphs" >&2; exit 1; }
	$(AM_V_at)rm -rf $(package_work)/sources && $(MKDIR_P) $(package_work)/sources/dygraphs
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) distdir && mv $(distdir) $(package_work)/sources/timem
	$(AM_V_at)cp $(DYGRAPHS_SCRIPT) $(package_work)/sources/dygraphs/dygraph.min.js
	$(AM_V_at)cp $(DYGRAPHS_LICENCE) $(package_work)/sources/dygraphs/LICENSE.txt
	$(AM_V_at)$(if $(CJSON_SOURCE),cp -RH "$(CJSON_SOURCE)",$(srcdir)/packaging/fetch-cjson) \
		$(package_work)/sources/cjson

archive: package-sources
	$(AM_V_GEN)$(srcdir)/packaging/make-archive $(package_work) $(distdir)-linux-x86_64

# rattler-build leaves the package readable by its maker alone.
conda-package: package-sources
	$(AM_V_GEN)TIMEM_SOURCES=$(abs_builddir)/$(package_work)/sources TIMEM_VERSION=$(VERSION) \
		rattler-build build --recipe $(srcdir)/packaging/recipe.yaml --channel conda-forge \
		--output-dir channel
	$(AM_V_at)chmod +r channel/*/*.conda

clean-local: clean-packages
clean-packages:
	rm -rf $(package_work)
