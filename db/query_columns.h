/* A column of the row at hand, with NULL as the rows have it. Private to db/. */
#pragma once

#include <math.h>

#include "db/sql.h"

/* Valid until the next row. */
static inline const char *query_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

static inline double query_real(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NAN
                                                           : sqlite3_column_double(row, column);
}
