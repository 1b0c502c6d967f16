/* Ansible's INI inventory. */
#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "common/user_file.h"
#include "inventory/ansible.h"
#include "inventory/words.h"

#define ALNUM "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum section_kind {
    SECTION_HOSTS,
    SECTION_VARS,
    SECTION_CHILDREN,
};

static const char *const section_ends[] = {"]", ":vars]", ":children]", NULL};

struct section {
    size_t group;
    enum section_kind kind;
};

/* The kind of a line such as "[gpu:vars]", which is cut after the name; or -1. */
static int cut_section(char *line)
{
    char *name, *end, tail[16] = "";
    size_t length = 0;
    int kind;

    if (*line != '[')
        return -1;
    name = line + 1 + strspn(line + 1, " ");
    end = name + strspn(name, ALNUM "_.-");
    for (const char *at = end; *at && *at != ';' && length + 1 < sizeof tail; at++)
        if (!isspace((unsigned char)*at))
            tail[length++] = *at;
    kind = end == name ? -1 : names_find(section_ends, tail);
    if (kind >= 0)
        *end = '\0';
    return kind;
}

/* Such as node[01:16]. */
static bool has_range(const char *line)
{
    const char *at = line + strcspn(line, "[ \t,");
    size_t length = *at == '[' ? strspn(at + 1, ALNUM) : 0;

    return at != line && at[-1] != '@' && length && at[length + 1] == ':';
}

static bool is_ini_line(char *line)
{
    const char *variable = strcasestr(line, "ansible_");

    return (variable && variable[strspn(variable, ALNUM "_")] == '=') ||
           strstr(line, " switch_group=") || has_range(line) || cut_section(line) >= 0;
}

bool is_ini(const char *text)
{
    return user_file_has_line(text, SIZE_MAX, is_ini_line);
}

static int read_host(struct ansible *a, size_t group, char *line, struct error *err)
{
    struct word word;
    int status = words_next(&line, " \t", &word, err);

    if (status > 0 && word.value)
        return error_set(err, "'%.80s=' sets a variable outside a [GROUP:vars] section", word.text);
    if (status < 0 || ansible_add_hosts(a, group, word.text, err) < 0)
        return -1;
    while ((status = words_next(&line, " \t", &word, err)) > 0 && *word.text != ';') {
        if (!word.value)
            return error_set(err, "'%.80s' follows the host, and is not KEY=VALUE", word.text);
        if (ansible_set_for_hosts(a, word.text, word.value, err) < 0)
            return -1;
    }
    return status < 0 ? -1 : 0;
}

/* The value is the rest of the line, and may be anything where railcheck has no use for it. */
static int read_variable(struct ansible *a, size_t group, char *line, struct error *err)
{
    char *key = text_trim(strsep(&line, "=")), *value;
    size_t length;

    if (!line)
        return error_set(err, "'%.80s' is not KEY=VALUE", key);
    value = text_trim(line);
    length = strlen(value);
    if (length > 1 && strchr("'\"", *value) && value[length - 1] == *value) {
        value[length - 1] = '\0';
        value++;
    }
    return ansible_set_for_group(a, group, key, value, err);
}

static int read_line(struct ansible *a, struct section *section, char *line, struct error *err)
{
    int kind = cut_section(line);

    if (kind >= 0)
        *section = (struct section){ansible_group(a, text_trim(line + 1)), (enum section_kind)kind};
    else if (section->kind == SECTION_HOSTS)
        return read_host(a, section->group, line, err);
    else if (section->kind == SECTION_VARS)
        return read_variable(a, section->group, line, err);
    else if (line[strspn(line, ALNUM "_.-")])
        return error_set(err, "'%.80s' is not the name of a group", line);
    else
        ansible_add_child(a, section->group, ansible_group(a, line));
    return 0;
}

int read_ini(struct collector *c, char *text, struct error *err)
{
    struct ansible a = {c};
    struct section section = {ansible_group(&a, "ungrouped")};
    int status = 0;
    char *line;

    while (status == 0 && (line = user_file_next_line(&text, &c->line)))
        if (*line != ';')
            status = read_line(&a, &section, line, err);
    return ansible_finish(&a, status, err);
}
