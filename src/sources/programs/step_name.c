#include "step_name.h"

#include "timem/base/number.h"
#include "timem/model/accounts.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define LETTERS LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define SUBCOMMAND_LENGTH_MAX 32

/* Each list is words with a blank on either side. */
struct interpreter {
    const char *names;       /* without a version */
    const char *with_value;  /* options whose next word is not the script */
    const char *with_code;   /* options that give the code itself */
    const char *with_module; /* options whose value stands for the script */
};

static const struct interpreter interpreters[] = {
    {" python pypy ipython ", " -W -X --check-hash-based-pycs ", " -c ", " -m "},
    {" sh bash dash zsh ksh csh tcsh ", " -o +o -O +O --rcfile --init-file ", " -c ", ""},
    {" perl ", " -I ", " -e -E ", ""},
    {" ruby ", " -I -r -C ", " -e ", ""},
    {" node nodejs ", " -r --require --import --loader ", " -e -p --eval --print ", ""},
    {" julia ", " -t -p -J -L -C --threads --procs --sysimage --load ", " -e -E --eval ", ""},
    {" R Rscript ", " -d -g ", " -e ", ""},
    {" java ",
     " -cp -classpath --class-path -p --module-path --add-opens --add-exports --add-modules ", "",
     " -jar -m --module "},
    {" lua luajit php tclsh octave ", "", " -e -r --eval ", ""},
};

/* Programs whose first argument is a sub-command even if a file has that name, as a folder `sort`
 * may. */
static const char with_subcommands[] =
    " samtools bcftools bedtools bwa bwa-mem2 gatk picard salmon kallisto seqkit seqtk sambamba "
    "diamond mmseqs cellranger gmx gmx_mpi gmx_d gmx_mpi_d git conda mamba micromamba pip spack "
    "cargo go npm docker podman apptainer singularity nextflow ";

/* Programs whose first argument is data, or another command. */
static const char without_subcommands[] =
    " [ test echo printf expr yes seq sleep true false date basename dirname readlink realpath "
    "which whereis type id getent uname hostname cat tac head tail wc sort uniq cut tr tee paste "
    "join comm cmp diff split grep egrep fgrep rg sed awk gawk mawk jq ls find stat du df file "
    "touch mkdir rmdir mktemp mkfifo rm cp mv ln chmod chown install dd tar ar zip unzip gzip "
    "gunzip zcat pigz bgzip bzip2 xz zstd md5sum sha1sum sha256sum ps pgrep kill env time timem "
    "timeout nice ionice nohup setsid stdbuf flock sudo su xargs parallel taskset numactl strace "
    "ssh scp rsync mpirun mpiexec srun make gmake ninja ccache ";

struct namer {
    const struct invocation *invocation;
    const char *next;
    char *name;
};

static const char *next_word(struct namer *namer)
{
    const char *word = namer->next;
    if (word >= namer->invocation->words + namer->invocation->size) {
        return NULL;
    }
    namer->next += strlen(word) + 1;
    return word;
}

static void append(struct namer *namer, const char *word)
{
    size_t length = strlen(namer->name);
    snprintf(namer->name + length, STEP_NAME_SIZE - length, "%s%s", length && *word ? " " : "",
             word);
}

static bool is_listed(const char *list, const char *word, size_t length)
{
    char padded[STEP_NAME_SIZE];
    return !memchr(word, ' ', length) && length + 2 < sizeof padded &&
           snprintf(padded, sizeof padded, " %.*s ", (int)length, word) > 0 && strstr(list, padded);
}

static bool has(const char *list, const char *word)
{
    return is_listed(list, word, strlen(word));
}

static const struct interpreter *find_interpreter(const char *program)
{
    size_t length = strspn(program, LETTERS);
    const char *version = program + length;
    bool is_version = !*version || strchr(DIGITS, *version);
    for (size_t i = 0; is_version && i < ARRAY_LENGTH(interpreters); i++) {
        if (is_listed(interpreters[i].names, program, length)) {
            return &interpreters[i];
        }
    }
    return NULL;
}

/* Snakemake runs a rule's script from a copy with a random start to its name. */
static const char *script_name(const char *path)
{
    const char *name = basename(path);
    return fnmatch("*.snakemake/scripts/tmp????????.?*", path, 0) == 0 ? strchr(name, '.') + 1
                                                                       : name;
}

static void add_subcommand(struct namer *namer, const char *program)
{
    const struct invocation *invocation = namer->invocation;
    const char *word = next_word(namer);
    if (!word || !strspn(word, LETTERS) || strlen(word) > SUBCOMMAND_LENGTH_MAX) {
        return;
    }
    /* Digits mark a sample or a chromosome, unless the tool is known: "gmx pdb2gmx". */
    if (has(with_subcommands, program)
            ? !word[strspn(word, LETTERS DIGITS "-_")]
            : !word[strspn(word, LETTERS "-_")] && word[1] && !has(without_subcommands, program) &&
                  !invocation->may_be_file(invocation->context, word)) {
        append(namer, word);
    }
}

/* The option of `list` that `word` is, or that ends it if it is a run of letters such as -ec. */
static bool find_option(const char *list, const char *word, char option[STEP_NAME_SIZE])
{
    size_t letters = strspn(word + 1, LETTERS);
    bool is_cluster = word[0] == '-' && letters > 1 && letters <= 5 && !word[1 + letters];
    snprintf(option, STEP_NAME_SIZE, "%s", word);
    if (is_cluster && !has(list, option)) {
        snprintf(option, STEP_NAME_SIZE, "-%c", word[letters]);
    }
    return has(list, option);
}

static void add_script(struct namer *namer, const struct interpreter *interpreter)
{
    static const char file_option[] = "--file="; /* as Rscript starts R */
    char option[STEP_NAME_SIZE];
    const char *word;
    while ((word = next_word(namer)) && (*word == '-' || *word == '+')) {
        if (strcmp(word, "-") == 0 || strcmp(word, "--args") == 0) {
            return;
        }
        if (strncmp(word, file_option, strlen(file_option)) == 0) {
            append(namer, script_name(word + strlen(file_option)));
            return;
        }
        if (find_option(interpreter->with_code, word, option)) {
            append(namer, option);
            return;
        }
        if (find_option(interpreter->with_module, word, option)) {
            append(namer, option);
            word = next_word(namer);
            append(namer, word ? basename(word) : "");
            add_subcommand(namer, word ? basename(word) : "");
            return;
        }
        if (find_option(interpreter->with_value, word, option)) {
            next_word(namer);
        }
    }
    if (word) {
        append(namer, script_name(word));
    }
    /* After a user's own script, a plain word is most often a sample's name. */
    if (word && has(with_subcommands, script_name(word))) {
        add_subcommand(namer, script_name(word));
    }
}

/* Whether the kernel, which cuts names short, would call that file `program`. */
static bool is_named(const char *path, const char *program)
{
    return strncmp(basename(path), program, PROGRAM_NAME_SIZE - 1) == 0;
}

/* The word that names the program: the first or, after a #! line, the script's path, which follows
 * the interpreter and up to one word of that line. The words after it come next. */
static const char *take_program(struct namer *namer)
{
    const char *program = namer->invocation->program;
    const char *word;
    for (int i = 0; i < 3 && (word = next_word(namer)); i++) {
        if (is_named(word, program)) {
            return basename(word);
        }
    }
    namer->next = namer->invocation->words;
    next_word(namer);
    return program;
}

void step_name_choose(const struct invocation *invocation, char name[STEP_NAME_SIZE])
{
    struct namer namer = {invocation, invocation->words, name};
    *name = '\0';
    const char *program = take_program(&namer);
    append(&namer, program);
    const struct interpreter *interpreter = find_interpreter(program);
    if (interpreter) {
        add_script(&namer, interpreter);
    } else {
        add_subcommand(&namer, program);
    }
}
