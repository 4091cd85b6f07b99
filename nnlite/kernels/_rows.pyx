# cython: boundscheck=False, wraparound=False
"""A quick parser for rows of plainly written numbers. It gives up on anything else."""

from libc.math cimport pow
from libc.string cimport memcpy, strchr

ctypedef const unsigned char* Place  # in a text that ends with a zero byte


cdef inline Place skip_spaces(Place at) noexcept nogil:
    while at[0] == c' ':
        at += 1
    return at


cdef inline Place read_digits(Place at, double* value) noexcept nogil:
    """Append the digits that begin here to the value. Returns where they end."""
    cdef double whole = value[0]
    while c'0' <= at[0] <= c'9':
        whole = 10 * whole + (at[0] - c'0')
        at += 1
    value[0] = whole
    return at


cdef inline Place read_sign(Place at, double* sign) noexcept nogil:
    sign[0] = -1 if at[0] == c'-' else 1
    return at + 1 if at[0] == c'-' or at[0] == c'+' else at


cdef inline Place read_number(Place at, unsigned char decimal, double* value) noexcept nogil:
    """Read a number such as -1.25e3, to 15 digits. Returns where it ends, or NULL if none."""
    cdef double sign, exponent_sign, digits = 0, exponent = 0, scale = 1
    cdef Place first = read_sign(skip_spaces(at), &sign)
    at = read_digits(first, &digits)
    if at[0] == decimal:
        first += 1
        at += 1
        while c'0' <= at[0] <= c'9':
            digits, scale = 10 * digits + (at[0] - c'0'), 10 * scale
            at += 1
    if at == first:
        return NULL
    value[0] = sign * digits / scale
    if at[0] == c'e' or at[0] == c'E':
        first = read_sign(at + 1, &exponent_sign)
        at = read_digits(first, &exponent)
        if at == first:
            return NULL
        value[0] *= pow(10, exponent_sign * exponent)
    return skip_spaces(at)


cdef inline Place read_text(
    Place at, unsigned char delimiter, unsigned char* text, Py_ssize_t room
) noexcept nogil:
    """Copy a cell, which may be quoted, if there is `text` to take it. Returns as above."""
    cdef Place first = at, end
    if at[0] == c'"':
        first += 1
        end = <Place>strchr(<const char*>first, c'"')
        if not end:
            return NULL
        at = end + 1
    else:
        while at[0] and at[0] != delimiter and at[0] != c'\n':
            at += 1
        end = at
    if text:
        if end - first > room:
            return NULL
        memcpy(text, first, end - first)
    return at


def parse(
    bytes text,
    unsigned char delimiter,
    unsigned char decimal,
    const int[:, ::1] places,
    double[:, ::1] numbers,
    unsigned char[:, :, ::1] texts,
):
    """Fill `numbers` (columns, rows) and the zeroed `texts` (columns, rows, bytes) from lines.

    `places` (cells, 2) has each cell's column in numbers and in texts, or -1 if it has none.
    Returns how many rows it read before one that is not full and plain.
    """
    cdef Place at = text
    cdef Py_ssize_t row = 0, cell, cells = places.shape[0], room = texts.shape[2]
    cdef unsigned char* copy
    for cell in range(cells):
        if places[cell, 0] >= numbers.shape[0] or places[cell, 1] >= texts.shape[0]:
            raise ValueError("a cell's place lies outside the arrays")
    if not delimiter or not decimal or texts.shape[1] != numbers.shape[1]:
        raise ValueError("the marks must not be zero, and the arrays must have the same rows")
    with nogil:
        while row < numbers.shape[1]:
            for cell in range(cells):
                if places[cell, 0] >= 0:
                    at = read_number(at, decimal, &numbers[places[cell, 0], row])
                else:
                    copy = &texts[places[cell, 1], row, 0] if places[cell, 1] >= 0 else NULL
                    at = read_text(at, delimiter, copy, room)
                if at and at[0] == delimiter:  # many loggers end each row with one too
                    at += 1
                elif not at or cell < cells - 1:
                    at = NULL
                    break
            if not at or at[0] != c'\n':
                break
            at += 1
            row += 1
    return row
