#include "db/db.h"

#include "db/sql.h"
#include "db/upgrade.h"
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    JOURNAL_AT = 18, /* the byte of the header that tells the kind of journal */
    JOURNAL_WAL = 2,
};

static const struct {
    uint32_t magic;
    const char *name;
} shared_systems[] = {
    {0x00006969, "NFS"},    {0x0000517b, "SMB"},   {0xff534d42, "SMB"},    {0xfe534d42, "SMB"},
    {0x0bd00bd0, "Lustre"}, {0x47504653, "GPFS"},  {0x00c36400, "CephFS"}, {0x19830326, "BeeGFS"},
    {0x5346414f, "AFS"},    {0x6b414653, "AFS"},   {0x65735546, "FUSE"},   {0x01021997, "9P"},
    {0x01161970, "GFS2"},   {0x7461636f, "OCFS2"}, {0xaad7aaea, "PanFS"},  {0x18031977, "WekaFS"},
};

/* With links followed; "" for a database that is no file. */
static const char *file_of(const struct db *db)
{
    const char *file = sqlite3_db_filename(db->handle, "main");

    return file ? file : "";
}

static const char *shared_file_system(const struct db *db)
{
    struct statfs system;

    if (statfs(file_of(db), &system) < 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(shared_systems); i++)
        if ((uint32_t)system.f_type == shared_systems[i].magic)
            return shared_systems[i].name;
    return NULL;
}

static bool is_writable(const struct db *db)
{
    char *file = xstrdup(file_of(db));
    bool writable =
        !*file || (!sqlite3_db_readonly(db->handle, "main") && access(dirname(file), W_OK) == 0);

    free(file);
    return writable;
}

static int64_t size_of(const char *path)
{
    struct stat about;

    return stat(path, &about) < 0 ? UNKNOWN : about.st_size;
}

int64_t db_bytes(const struct db *db)
{
    return *file_of(db) ? size_of(file_of(db)) : 0;
}

static int64_t log_bytes(const struct db *db)
{
    char *log = xasprintf("%s-wal", file_of(db));
    int64_t bytes = size_of(log);

    free(log);
    return bytes;
}

/* Through SQLite's own descriptor: to close another would drop this process's locks on the file. */
static bool uses_wal(const struct db *db)
{
    sqlite3_file *file = NULL;
    unsigned char journal = 0;

    sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return file && file->pMethods &&
           file->pMethods->xRead(file, &journal, 1, JOURNAL_AT) == SQLITE_OK &&
           journal == JOURNAL_WAL;
}

/* With no log, nobody has the file open and all of it is in the one file. */
static int reopen_immutable(struct db *db, struct error *err)
{
    struct buffer uri = {0};
    int code;

    if (!uses_wal(db) || log_bytes(db) != UNKNOWN)
        return 0;
    buffer_printf(&uri, "file:");
    for (const char *at = file_of(db); *at; at++)
        buffer_printf(&uri, isalnum((unsigned char)*at) || *at == '/' ? "%c" : "%%%02x",
                      (unsigned char)*at);
    buffer_printf(&uri, "?immutable=1");
    sql_disconnect(db);
    code = sqlite3_open_v2(uri.data, &db->handle, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
    buffer_free(&uri);
    if (code != SQLITE_OK)
        return sql_error(db, err);
    sql_configure(db);
    return 0;
}

static int reopen_as_copy(struct db *db, struct error *err)
{
    sqlite3 *copy;
    sqlite3_backup *backup = NULL;
    int code = sqlite3_open("", &copy);

    if (code == SQLITE_OK)
        backup = sqlite3_backup_init(copy, "main", db->handle, "main");
    if (backup)
        code = sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
    sql_disconnect(db);
    db->handle = copy;
    if (code != SQLITE_DONE)
        return error_set(err, "database %s is read-only and old, and no copy could be made: %s",
                         db->path, sqlite3_errstr(code));
    sql_configure(db);
    return 0;
}

enum {
    APPLICATION_ID = 0x5261696c, /* "Rail" */
    FORMAT_WITH_TRACKING = 4,
    FORMAT_FIRST = 3, /* that was released */
    BUSY_PAUSE_MS = 20,
    PAGE_BYTES_LEAST = 512,
    /* To look at every page takes about a second for 200 MB, so large files are spared it. */
    VERIFIED_TO_READ_BYTES = 4 << 20,
    VERIFIED_TO_WRITE_BYTES = 256 << 20,
};

static const char *const migrations[] = {
#include "migrations.inc"
};

enum {
    FORMAT_LATEST = FORMAT_FIRST + COUNT_OF(migrations) - 1
};

static int make_folders_for(const char *path, mode_t mode, struct error *err)
{
    char *folder = xstrdup(path);
    int status = 0;

    for (char *slash = strchr(folder + 1, '/'); slash && !status; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(folder, mode) < 0 && errno != EEXIST)
            status = error_errno(err, errno, "cannot make the database's folder %s", folder);
        *slash = '/';
    }
    free(folder);
    return status;
}

/* What another user owns is left alone, and so is a file system that has no modes. */
static void keep_others_out(const char *path, const struct stat *about)
{
    if (about->st_uid == geteuid() && about->st_mode & (S_IRWXG | S_IRWXO))
        (void)chmod(path, about->st_mode & S_IRWXU);
}

int db_make_private(const char *path, enum db_mode mode, struct error *err)
{
    static const char *const endings[] = {"", "-wal", "-shm", "-journal", "-running"};
    char *copy, *folder, *file;
    struct stat about;

    if (mode == DB_CREATE && make_folders_for(path, S_IRWXU, err) < 0)
        return -1;
    if (mode == DB_CREATE && access(path, F_OK) < 0) {
        /* SQLite gives each file beside it the same mode. If this fails, db_open tells why. */
        int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

        if (fd >= 0)
            close(fd);
    }
    copy = xstrdup(path);
    folder = dirname(copy);
    /* A link may lead to a folder that has other uses, such as /tmp. */
    if (lstat(folder, &about) == 0 && S_ISDIR(about.st_mode))
        keep_others_out(folder, &about);
    free(copy);
    file = realpath(path, NULL);
    for (size_t i = 0; file && i < COUNT_OF(endings); i++) {
        char *name = xasprintf("%s%s", file, endings[i]);

        if (lstat(name, &about) == 0 && S_ISREG(about.st_mode))
            keep_others_out(name, &about);
        free(name);
    }
    free(file);
    return 0;
}

static int execute_script(struct db *db, const char *script, struct error *err)
{
    return sqlite3_exec(db->handle, script, NULL, NULL, NULL) == SQLITE_OK ? 0 : sql_error(db, err);
}

/* Gives 0 for an empty file. Call it inside a transaction. */
static int read_format(struct db *db, int64_t *format, struct error *err)
{
    int64_t application, objects;

    if (sql_integer(db, "PRAGMA application_id", NULL, &application, err) < 0 ||
        sql_integer(db, "PRAGMA user_version", NULL, format, err) < 0 ||
        sql_integer(db, "SELECT count(*) FROM sqlite_master", NULL, &objects, err) < 0)
        return -1;
    if (*format < 0 || (application != APPLICATION_ID && (application || objects || *format)))
        return error_set(err, "%s is another program's database", db->path);
    if (*format > FORMAT_LATEST)
        return error_set(err,
                         "database %s has format %lld, and this railcheck knows up to %d; "
                         "upgrade railcheck",
                         db->path, (long long)*format, FORMAT_LATEST);
    if (*format && *format < FORMAT_FIRST)
        return error_set(err,
                         "database %s has format %lld, from before the first release, and cannot "
                         "be migrated; move it aside",
                         db->path, (long long)*format);
    return 0;
}

static int migrate(struct db *db, struct error *err)
{
    int64_t format;
    char *stamp;
    int status;

    /* Another process may have done it since we looked. */
    if (read_format(db, &format, err) < 0)
        return -1;
    for (size_t i = format ? (size_t)format - FORMAT_FIRST + 1 : 0; i < COUNT_OF(migrations); i++)
        if (execute_script(db, migrations[i], err) < 0)
            return -1;
    if (format < FORMAT_WITH_TRACKING && upgrade_open_findings(db, err) < 0)
        return -1;
    stamp = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID,
                      FORMAT_LATEST);
    status = execute_script(db, stamp, err);
    free(stamp);
    return status;
}

/* The change of journal ignores the busy timeout when two processes ask for it at once. */
static int change_journal(struct db *db, const char *pragma, struct error *err)
{
    for (int waited_ms = 0; execute_script(db, pragma, err) < 0; waited_ms += BUSY_PAUSE_MS) {
        if (sqlite3_errcode(db->handle) != SQLITE_BUSY || waited_ms >= SQL_WAIT_MS)
            return -1;
        sqlite3_sleep(BUSY_PAUSE_MS);
    }
    return 0;
}

/*
 * A write-ahead log needs memory that all users of the file share, so they must be on one machine.
 * A file never goes back to one, as the server of a shared folder sees it on a local disk.
 */
static int choose_journal(struct db *db, int64_t format, struct error *err)
{
    const char *system = shared_file_system(db);

    if (!system)
        return format ? 0 : change_journal(db, "PRAGMA journal_mode = WAL", err);
    db->caution = xasprintf("database %s is on %s. It is slower there, and it is not safe to use "
                            "from two machines at once unless locks work between them; --db can "
                            "name a file on a local disk",
                            db->path, system);
    return change_journal(db, "PRAGMA journal_mode = DELETE", err);
}

int db_verify(struct db *db, struct error *err)
{
    struct strings said = {0};
    int status = sql_strings(db, "PRAGMA quick_check(1)", NULL, &said, err);

    if (status == 0 && !strings_contain(&said, "ok"))
        status = sql_damage(db, "a page is malformed", err);
    strings_free(&said);
    return status;
}

/* Writes nothing. */
static int inspect(struct db *db, enum db_mode mode, int64_t *format, struct error *err)
{
    int64_t bytes;

    if (sql_run(db, "BEGIN", NULL, err) < 0 ||
        sql_end_transaction(db, read_format(db, format, err), err) < 0)
        return -1;
    bytes = db_bytes(db);
    if (bytes % PAGE_BYTES_LEAST)
        return sql_damage(db, "it ends within a page", err);
    if (*format < FORMAT_LATEST ||
        bytes <= (mode == DB_CREATE ? VERIFIED_TO_WRITE_BYTES : VERIFIED_TO_READ_BYTES))
        return db_verify(db, err);
    return 0;
}

static int bring_up_to_date(struct db *db, int64_t format, struct error *err)
{
    if (format == FORMAT_LATEST)
        return 0;
    if (sql_begin_writing(db, err) < 0)
        return -1;
    return sql_end_transaction(db, migrate(db, err), err);
}

static int prepare_read_only(struct db *db, enum db_mode mode, struct error *err)
{
    int64_t format = 0;

    if (mode == DB_CREATE)
        return error_set(err, "database %s or its folder is read-only", db->path);
    db->readers_block_writers = !uses_wal(db); /* Its owner may be running a campaign. */
    if (reopen_immutable(db, err) < 0 || inspect(db, mode, &format, err) < 0)
        return -1;
    if (format < FORMAT_LATEST &&
        (reopen_as_copy(db, err) < 0 || bring_up_to_date(db, format, err) < 0))
        return -1;
    return execute_script(db, "PRAGMA query_only = ON", err);
}

static int prepare_file(struct db *db, enum db_mode mode, struct error *err)
{
    /* Closing would otherwise move a log that was left behind into a file that we refuse. */
    int keep_log = log_bytes(db) > 0;
    int64_t format = 0;

    sql_configure(db);
    if (!is_writable(db))
        return prepare_read_only(db, mode, err);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keep_log, NULL);
    if (inspect(db, mode, &format, err) < 0)
        return -1;
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    if (choose_journal(db, format, err) < 0 || bring_up_to_date(db, format, err) < 0)
        return -1;
    db->readers_block_writers = db_bytes(db) && !uses_wal(db);
    /* Only with a write-ahead log does NORMAL survive a loss of power. */
    if (log_bytes(db) != UNKNOWN && execute_script(db, "PRAGMA synchronous = NORMAL", err) < 0)
        return -1;
    return execute_script(db, "PRAGMA foreign_keys = ON", err);
}

static sqlite3_mem_methods usual_allocator;

static void *allocate(int size)
{
    return alloc_checked(usual_allocator.xMalloc(size));
}

static void *reallocate(void *old, int size)
{
    return alloc_checked(usual_allocator.xRealloc(old, size));
}

/* Without memory, SQLite would give NULL for a column that has a value. */
static void configure_library(void)
{
    sqlite3_mem_methods methods;

    if (usual_allocator.xMalloc ||
        sqlite3_config(SQLITE_CONFIG_GETMALLOC, &usual_allocator) != SQLITE_OK)
        return;
    methods = usual_allocator;
    methods.xMalloc = allocate;
    methods.xRealloc = reallocate;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &methods);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* Its statistics take a lock at each allocation. */
    sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0); /* or each temporary table gets 20 pages */
}

int db_open(const char *path, enum db_mode mode, struct db **out, struct error *err)
{
    bool none = mode == DB_EMPTY_IF_NONE && access(path, F_OK) < 0 && errno == ENOENT;
    int flags =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (mode == DB_CREATE ? SQLITE_OPEN_CREATE : 0);
    struct db *db;
    char *name;
    int status;

    if (mode == DB_CREATE && make_folders_for(path, 0777, err) < 0)
        return -1;
    configure_library();
    db = xcalloc(1, sizeof *db);
    db->path = xstrdup(path);
    /* With "./" before it, no path is taken for ":memory:" or a URI. */
    name = none ? xstrdup(":memory:") : xasprintf("%s%s", *path == '/' ? "" : "./", path);
    status = sqlite3_open_v2(name, &db->handle, flags, NULL) == SQLITE_OK
                 ? prepare_file(db, mode, err)
                 : sql_error(db, err);
    free(name);
    if (status < 0) {
        db_close(db);
        return error_set(err, "%s (--db names another file)", err->text);
    }
    *out = db;
    return 0;
}

void db_close(struct db *db)
{
    if (!db)
        return;
    sql_disconnect(db);
    free(db->given_up.why);
    free(db->caution);
    free(db->path);
    free(db);
}

void db_wait_longer(struct db *db, bool (*go_on)(void *user, int64_t waited_ms), void *user)
{
    db->waiting.go_on = go_on;
    db->waiting.user = user;
}

const char *db_path(const struct db *db)
{
    return db->path;
}

const char *db_caution(const struct db *db)
{
    return db->caution;
}
