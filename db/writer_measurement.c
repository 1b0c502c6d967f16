/*
 * As JSON, a measurement's figures would be three times the size of all else about it. So they are
 * taken apart here, and v_measurements puts them together again.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "db/stored.h"

enum {
    NUMBERS = 6 /* the columns n1 to n6 */
};

struct parts {
    struct buffer template;
    struct value numbers[NUMBERS];
    size_t number_count;
    char *ends[2];
    char *rest; /* members that are seldom there, such as counters */
};

static const char *const end_keys[] = {"from", "to", NULL};
/* Numbers that were chosen rather than measured, and so are the same in many measurements. */
static const char *const steady_keys[] = {
    "buffer_bytes", "mtu_bytes", "size_bytes", "path_mtu_bytes",
    "sent_packets", "streams",   "processes",  "threads",
    "qps",          NULL};

static bool is_plain(const char *key)
{
    return !key[strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static const char *comma(const struct parts *parts)
{
    return parts->template.length > 1 ? "," : "";
}

/* Rounded as in JSON, or the view would show digits that mean nothing. */
static struct value number_of(const json_t *number)
{
    char digits[32];

    if (json_is_integer(number))
        return (struct value)INTEGER(json_integer_value(number));
    snprintf(digits, sizeof digits, "%.*g", STORED_DIGITS, json_real_value(number));
    return (struct value)REAL(strtod(digits, NULL));
}

/* Returns whether the template has taken the member. */
static bool take_scalar(struct parts *parts, const char *key, const json_t *value)
{
    char *text;

    if (!is_plain(key) || json_is_object(value) || json_is_array(value))
        return false;
    if (json_is_number(value) && names_find(steady_keys, key) < 0) {
        if (parts->number_count == NUMBERS || json_number_value(value) < 0)
            return false;
        parts->numbers[parts->number_count++] = number_of(value);
        buffer_printf(&parts->template, "%s\"%s\":%%s", comma(parts), key);
        return true;
    }
    text = stored_json(value);
    buffer_printf(&parts->template, "%s\"%s\":", comma(parts), key);
    for (const char *at = text; *at; at++)
        buffer_add(&parts->template, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    free(text);
    return true;
}

/* Every argument of the view's printf() needs a %s, which shows nothing for a NULL. */
static void close_template(struct parts *parts, bool any_member)
{
    for (size_t i = parts->number_count; i < NUMBERS; i++)
        buffer_add(&parts->template, "%s", 2);
    for (int side = 0; side < 2; side++) {
        if (parts->ends[side])
            buffer_printf(&parts->template, "%s\"%s\":", any_member ? "," : "", end_keys[side]);
        any_member |= parts->ends[side] != NULL;
        buffer_add(&parts->template, "%s", 2);
    }
    buffer_printf(&parts->template, "%s%%s}", parts->rest && any_member ? "," : "");
}

static void take_apart(const json_t *figures, struct parts *parts)
{
    json_t *rest = json_object(), *members = json_pack("O", figures), *value;
    const char *key;

    buffer_add(&parts->template, "{", 1);
    json_object_foreach (members, key, value) {
        int side = names_find(end_keys, key);

        if (side >= 0)
            parts->ends[side] = stored_json(value);
        else if (!take_scalar(parts, key, value))
            json_object_set(rest, key, value);
    }
    if (json_object_size(rest)) {
        char *braced = stored_json(rest);

        parts->rest = xstrndup(braced + 1, strlen(braced) - 2);
        free(braced);
    }
    close_template(parts, *comma(parts));
    json_decref(members);
    json_decref(rest);
}

static int store_end(struct writer *w, const char *address, const char *figures, int64_t *id,
                     struct error *err)
{
    *id = UNKNOWN;
    if (!address && !figures)
        return 0;
    return stored_once(w, "SELECT id FROM ends WHERE address IS ? AND figures IS ?",
                       "INSERT INTO ends (address, figures) VALUES (?, ?)",
                       VALUES(TEXT(address), TEXT(figures)), id, err);
}

static int store_parts(struct writer *w, const struct measurement_record *m,
                       const struct parts *parts, struct error *err)
{
    const struct value *n = parts->numbers;
    int64_t template = UNKNOWN, ends[2];

    if ((m->figures && stored_once(w, "SELECT id FROM templates WHERE text = ?",
                                   "INSERT INTO templates (text) VALUES (?)",
                                   VALUES(TEXT(parts->template.data)), &template, err) < 0) ||
        store_end(w, m->address[0], parts->ends[0], &ends[0], err) < 0 ||
        store_end(w, m->address[1], parts->ends[1], &ends[1], err) < 0)
        return -1;
    return sql_run(
        w->db,
        "INSERT INTO measurements (attempt, \"check\", test, status, from_node, from_hca, from_end,"
        " to_node, to_hca, to_end, gbps, latency_us, error, template, figures, n1, n2, n3, n4, n5,"
        " n6) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        VALUES(INTEGER(w->pairs[m->pair].attempt), TEXT(check_names[test_check(m->test)]),
               TEXT(test_name(m->test)), TEXT(measurement_status_names[m->status]),
               INTEGER(node_id(w, m->node[0])), INTEGER(hca_id(w, m->node[0], m->hca[0])),
               INTEGER(ends[0]), INTEGER(node_id(w, m->node[1])),
               INTEGER(hca_id(w, m->node[1], m->hca[1])), INTEGER(ends[1]), REAL(m->gbps),
               REAL(m->latency_us), TEXT(m->error), INTEGER(template), TEXT(parts->rest), n[0],
               n[1], n[2], n[3], n[4], n[5]),
        err);
}

int store_measurement(struct writer *w, const struct measurement_record *m, struct error *err)
{
    struct parts parts = {0};
    int status;

    for (size_t i = 0; i < NUMBERS; i++)
        parts.numbers[i] = (struct value)TEXT(NULL);
    if (m->figures)
        take_apart(m->figures, &parts);
    status = store_parts(w, m, &parts, err);
    buffer_free(&parts.template);
    free(parts.ends[0]);
    free(parts.ends[1]);
    free(parts.rest);
    return status;
}
