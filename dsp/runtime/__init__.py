"""The signal half of the chip's runtime: C for each front end, stage, scorer and decoder.

An export copies these headers, and the wheel compiles the same ones in integers. Both are driven
by constant tables, which `tables.Struct` describes.
"""
