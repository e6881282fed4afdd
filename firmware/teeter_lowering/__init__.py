"""Lowers the firmware's source to what mpy-cross, numba and the `sim` board run.

Records become indexing, constants become numbers, and a plain function that a viper function calls is written out in
its place. Whatever cannot be translated faithfully is refused, with its file and line. See docs/dialect.md.

    scopes       what each name of a module means at build time
    rules        what viper code may contain
    places       where a record's field is
    expressions, inlining, statements    the translation
    viper        pointers, for a chip
    thumb/       smaller machine code, for a Pico
    modules      the whole package, and its text with the source's line numbers
    kernels      the host's own loops, for numba
    cache        that text, kept on disk until a source file changes
"""
