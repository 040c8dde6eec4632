libtimem_a_SOURCES += \
	src/formats/encoder.c \
	src/formats/event_forms.c \
	src/formats/event_forms.h \
	src/formats/form.c \
	src/formats/form.h \
	src/formats/quantities.c \
	src/formats/quantities.h \
	src/formats/sample_fields.c \
	src/formats/sample_fields.h \
	src/formats/text_notes.c \
	src/formats/text_report.c \
	src/formats/timem_entry.c \
	src/formats/timem_entry.h
