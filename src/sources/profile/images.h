/* The files that the job has mapped as code. Each is read once, when a sample first needs it, and
 * serves every process that maps it. */
#ifndef TIMEM_PROFILE_IMAGES_H
#define TIMEM_PROFILE_IMAGES_H

#include "binary.h"
#include "timem/model/profile.h"

#include <sys/types.h>

/* Tells a mapped file from whatever has its name later: a build id, or else the inode. */
struct file_identity {
    struct build_id build_id;
    uint64_t inode;
    uint64_t generation;     /* 0 if it is not known */
    uint64_t mapped_unix_ns; /* likewise */
};

/* What is known about one address. */
struct site {
    struct frame *frame;
    Dwarf_Frame *rules;                /* NULL if there are none */
    uint64_t address;                  /* the file's own */
    const struct python_marks *python; /* NULL unless the file is CPython */
    const char *fault; /* why the file could not be read: "was deleted..."; or NULL */
};

struct images;
struct image;

struct images *images_create(const struct elfutils *dw, struct profile *profile);
void images_destroy(struct images *images);

/* The image of a mapped file; `path` is the kernel's name for the mapping. NULL without memory. */
struct image *images_acquire(struct images *images, const char *path,
                             const struct file_identity *identity);
void image_retain(struct image *image);
void image_release(struct image *image);

/* Looks up an address. `pid` maps the image, so its /proc folder is another way to the file. The
 * site lasts until the next call on `images`; its frame is NULL without memory. */
struct site images_find_site(struct images *images, struct image *image, pid_t pid,
                             uint64_t file_offset);

/* The eight bytes of code that end at `file_offset`, in little-endian order; 0 if unreadable. */
uint64_t image_code_before(struct image *image, pid_t pid, uint64_t file_offset);

#endif
