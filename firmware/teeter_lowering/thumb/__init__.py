"""Machine code for a Pico. Viper's own is three times the size, and on a Pico it all comes out of the heap.

Only functions of integers and pointers are compiled here. Any other stays viper.

    variables    simplifies a function's statements, and gives each variable a register or a stack slot
    functions    one function's instructions
    linking      joins functions into inline assembler, and puts that in their modules
"""
