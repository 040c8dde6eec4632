#include "images.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/idmap.h"
#include "timem/base/procfs.h"
#include "timem/model/sample.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Images that no process maps are kept, up to these limits, for the next child that does. */
#define IDLE_IMAGES_MAX 256
#define IDLE_BYTES_MAX ((size_t)64 << 20)

/* At this many cached sites, of about half a KiB each, the cache starts afresh. */
#define SITES_MAX 32768

#define DELETED_SUFFIX " (deleted)"

struct image {
    struct image *next; /* in order of latest use */
    struct file_identity identity;
    size_t users;
    struct binary *binary;
    struct stat status; /* of the file when it was read */
    pid_t failed_pid;   /* the last process through which it could not be read */
    const char *fault;  /* why */
    struct idmap sites; /* by file offset */
    struct idmap code;  /* likewise, for image_code_before */
    char path[];
};

struct images {
    const struct elfutils *dw;
    struct profile *profile;
    struct image *first;
    size_t site_count;
    bool demangler_sought;
    char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);
};

struct images *images_create(const struct elfutils *dw, struct profile *profile)
{
    struct images *images = calloc(1, sizeof *images);
    if (images) {
        images->dw = dw;
        images->profile = profile;
    }
    return images;
}

static void free_site(void *site)
{
    free(((struct site *)site)->rules);
    free(site);
}

static void forget_sites(struct images *images, struct image *image)
{
    images->site_count -= image->sites.count;
    idmap_free(&image->sites, free_site);
    idmap_free(&image->code, free);
}

static void remove_image(struct images *images, struct image **link)
{
    struct image *image = *link;
    *link = image->next;
    forget_sites(images, image);
    binary_free(image->binary);
    free(image);
}

void images_destroy(struct images *images)
{
    while (images && images->first) {
        remove_image(images, &images->first);
    }
    free(images);
}

static void trim_idle(struct images *images)
{
    size_t count = 0;
    size_t bytes = 0;
    for (struct image **link = &images->first; *link;) {
        struct image *image = *link;
        if (image->users == 0 && (count >= IDLE_IMAGES_MAX || bytes >= IDLE_BYTES_MAX)) {
            remove_image(images, link);
            continue;
        }
        if (image->users == 0) {
            count++;
            bytes += image->binary ? binary_bytes(image->binary) : 0;
        }
        link = &image->next;
    }
}

/* `cp` over a program keeps its inode, so without a build id only the file's times can tell. */
static bool was_rewritten(const struct image *image)
{
    struct stat now;
    return image->identity.build_id.size == 0 && image->status.st_ino != 0 &&
           stat(image->path, &now) == 0 && now.st_ino == image->status.st_ino &&
           memcmp(&now.st_ctim, &image->status.st_ctim, sizeof now.st_ctim) != 0;
}

static bool is_same(const struct image *image, const char *path, const struct file_identity *file)
{
    return image->identity.inode == file->inode && image->identity.generation == file->generation &&
           memcmp(&image->identity.build_id, &file->build_id, sizeof file->build_id) == 0 &&
           strcmp(image->path, path) == 0;
}

struct image *images_acquire(struct images *images, const char *path,
                             const struct file_identity *identity)
{
    struct image **link = &images->first;
    while (*link && !is_same(*link, path, identity)) {
        link = &(*link)->next;
    }
    struct image *image = *link;
    if (image && !was_rewritten(image)) {
        *link = image->next;
    } else {
        trim_idle(images);
        size_t size = strlen(path) + 1;
        image = calloc(1, sizeof *image + size);
        if (!image) {
            return NULL;
        }
        memcpy(image->path, path, size);
    }
    image->identity = *identity;
    image->next = images->first;
    images->first = image;
    image->users++;
    return image;
}

void image_retain(struct image *image)
{
    image->users++;
}

void image_release(struct image *image)
{
    image->users--;
}

static bool is_file(const struct image *image)
{
    return image->path[0] == '/' && image->path[1] != '/'; /* "//anon" is not */
}

/* Opens the file if it is still the one that was mapped. A build id is checked later, when the file
 * is read. */
static int open_if_same(const char *path, const struct file_identity *identity, struct stat *status)
{
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode) ||
        (identity->build_id.size == 0 && status->st_ino != identity->inode)) {
        return -1;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    unsigned long generation = 0;
    if (fd >= 0 && identity->generation != 0 && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
        (uint32_t)generation != (uint32_t)identity->generation) {
        close(fd);
        return -1;
    }
    return fd;
}

enum route {
    ROUTE_PATH,
    ROUTE_CONTAINER, /* the path as the process sees it */
    ROUTE_PROGRAM,   /* works even if the program was deleted */
    ROUTE_COUNT
};

static int open_by(const struct image *image, enum route route, pid_t pid, struct stat *status)
{
    char path[PATH_MAX + sizeof(struct procfs_path)];
    snprintf(path, sizeof path, "%s%s",
             procfs_path(pid, route == ROUTE_CONTAINER ? "root" : "exe").text,
             route == ROUTE_CONTAINER ? image->path : "");
    return open_if_same(route == ROUTE_PATH ? image->path : path, &image->identity, status);
}

/* A file server's clock may run ahead of ours, so a late time alone proves nothing; but a process
 * that is still alive would not have survived a write to its code. */
static bool was_written_since_mapped(const struct image *image, pid_t pid,
                                     const struct stat *status)
{
    uint64_t written_ns =
        (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;
    return image->identity.mapped_unix_ns != 0 && written_ns > image->identity.mapped_unix_ns &&
           written_ns < clock_unix_ns() && kill(pid, 0) != 0;
}

static void read_image(struct images *images, struct image *image, pid_t pid)
{
    if (strcmp(image->path, "[vdso]") == 0) {
        image->binary = binary_read_vdso(images->dw);
    }
    for (enum route route = 0; is_file(image) && !image->binary && route < ROUTE_COUNT; route++) {
        struct stat status;
        int fd = open_by(image, route, pid, &status);
        if (fd >= 0 && !was_written_since_mapped(image, pid, &status)) {
            image->binary = binary_read(images->dw, fd, &image->identity.build_id);
            image->status = image->binary ? status : image->status;
        }
        fd_close(&fd);
    }
    image->failed_pid = image->binary ? 0 : pid;
    /* Generated code may lie in a file that never had a name. */
    bool was_named =
        is_file(image) && fnmatch("/@(memfd:|dev/|SYSV)*", image->path, FNM_EXTMATCH) != 0;
    image->fault = image->binary || !was_named                         ? NULL
                   : access(image->path, R_OK) != 0 && errno == EACCES ? "may not be read"
                                                                       : "was deleted or replaced";
}

static uint64_t read_code_before(const struct image *image, pid_t pid, uint64_t file_offset)
{
    uint64_t code = 0;
    for (enum route route = 0; code == 0 && route < ROUTE_COUNT; route++) {
        struct stat status;
        int fd = open_by(image, route, pid, &status);
        if (fd < 0) {
            continue;
        }
        bool unchanged =
            status.st_ino == image->status.st_ino &&
            memcmp(&status.st_mtim, &image->status.st_mtim, sizeof status.st_mtim) == 0;
        if (!unchanged ||
            pread(fd, &code, sizeof code, (off_t)(file_offset - sizeof code)) != sizeof code) {
            code = 0;
        }
        close(fd);
    }
    return code;
}

uint64_t image_code_before(struct image *image, pid_t pid, uint64_t file_offset)
{
    uint64_t *cached = idmap_get(&image->code, file_offset);
    if (!cached && image->binary && is_file(image)) {
        cached = malloc(sizeof *cached);
        if (!cached || !idmap_put(&image->code, file_offset, cached)) {
            free(cached);
            return 0;
        }
        *cached = read_code_before(image, pid, file_offset);
    }
    return cached ? *cached : 0;
}

/* The readable form of a C++ name, for free(). NULL if the name is not C++, or no C++ library is
 * installed. */
static char *demangle(struct images *images, const char *name)
{
    static const struct dynlib_symbol symbol = {"__cxa_demangle", 0};
    if (!name || strncmp(name, "_Z", 2) != 0) {
        return NULL;
    }
    if (!images->demangler_sought) {
        images->demangler_sought = true;
        if (dynlib_load("libstdc++.so.6", &symbol, 1, &images->demangle)) {
            dynlib_load("libc++abi.so.1", &symbol, 1, &images->demangle);
        }
    }
    int status;
    return images->demangle ? images->demangle(name, NULL, NULL, &status) : NULL;
}

static struct frame *make_frame(struct images *images, const struct image *image,
                                const char *function, uint64_t offset)
{
    char name[NAME_MAX + sizeof DELETED_SUFFIX] = SHLIB_ANONYMOUS;
    if (is_file(image) || image->binary) {
        const char *slash = strrchr(image->path, '/');
        snprintf(name, sizeof name, "%s", slash ? slash + 1 : image->path);
        char *suffix = strstr(name, DELETED_SUFFIX);
        if (suffix && suffix[strlen(DELETED_SUFFIX)] == '\0') {
            *suffix = '\0';
        }
    }
    char *readable = demangle(images, function);
    struct frame *frame =
        profile_frame(images->profile, readable ? readable : function, name, offset);
    free(readable);
    return frame;
}

static struct site *add_site(struct images *images, struct image *image, uint64_t file_offset,
                             uint64_t address)
{
    if (images->site_count >= SITES_MAX) {
        for (struct image *each = images->first; each; each = each->next) {
            forget_sites(images, each);
        }
    }
    struct site *site = malloc(sizeof *site);
    if (!site) {
        return NULL;
    }
    site->rules = binary_rules(image->binary, address);
    site->address = address;
    site->fault = NULL;
    site->python = binary_python(image->binary);
    uint64_t start;
    const char *function = binary_function(image->binary, address, site->rules != NULL, &start);
    site->frame = make_frame(images, image, function, start);
    if (!site->frame || !idmap_put(&image->sites, file_offset, site)) {
        free_site(site);
        return NULL;
    }
    images->site_count++;
    return site;
}

struct site images_find_site(struct images *images, struct image *image, pid_t pid,
                             uint64_t file_offset)
{
    const struct site *site = idmap_get(&image->sites, file_offset);
    if (site) {
        return *site;
    }
    if (!image->binary && image->failed_pid != pid) {
        read_image(images, image, pid);
    }
    uint64_t address;
    if (!image->binary || !binary_address(image->binary, file_offset, &address)) {
        return (struct site){.frame = make_frame(images, image, NULL, VALUE_UNKNOWN),
                             .fault = image->fault};
    }
    site = add_site(images, image, file_offset, address);
    return site ? *site : (struct site){0};
}
