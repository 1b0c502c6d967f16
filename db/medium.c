#include "db/medium.h"

#include <ctype.h>
#include <libgen.h>
#include <stdlib.h>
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

const char *medium_shared(const struct db *db)
{
    struct statfs system;

    if (statfs(file_of(db), &system) < 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(shared_systems); i++)
        if ((uint32_t)system.f_type == shared_systems[i].magic)
            return shared_systems[i].name;
    return NULL;
}

bool medium_is_writable(const struct db *db)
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

int64_t medium_bytes(const struct db *db)
{
    return *file_of(db) ? size_of(file_of(db)) : 0;
}

int64_t medium_log_bytes(const struct db *db)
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
int medium_open_frozen(struct db *db, struct error *err)
{
    struct buffer uri = {0};
    int code;

    if (!uses_wal(db) || medium_log_bytes(db) != UNKNOWN)
        return 0;
    buffer_printf(&uri, "file:");
    for (const char *at = file_of(db); *at; at++)
        buffer_printf(&uri, isalnum((unsigned char)*at) || *at == '/' ? "%c" : "%%%02x",
                      (unsigned char)*at);
    buffer_printf(&uri, "?immutable=1");
    sql_disconnect(db);
    code = sqlite3_open_v2(uri.data, &db->handle, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
    buffer_free(&uri);
    return code == SQLITE_OK ? 0 : sql_error(db, err);
}

int medium_open_copy(struct db *db, struct error *err)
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
    return 0;
}
