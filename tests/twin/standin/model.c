#include "tests/twin/standin/model.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct model *_Atomic mapped;
static int node;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "twin: %s\n", what);
    abort();
}

static void map(void)
{
    int fd = open(SHARED_FOLDER "/model", O_RDWR | O_CLOEXEC);
    char number[16] = "";
    struct model *model;
    struct stat file;

    require(fd >= 0 && fstat(fd, &file) == 0, "this stand-in works only on a twin's node");
    require((size_t)file.st_size >= sizeof *model, "the shared file is too short");
    model = mmap(NULL, sizeof *model, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    require(model != MAP_FAILED, "cannot map the shared file");
    require(model->fleet.size == sizeof model->fleet, "model.h and shared.py differ; build again");
    require(readlink(NODE_FOLDER "/number", number, sizeof number - 1) > 0, "no node number");
    node = (int)strtol(number, NULL, 10);
    mapped = model;
}

struct model *model_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (!mapped)
        pthread_once(&once, map);
    return mapped;
}

int model_node(void)
{
    model_get();
    return node;
}
