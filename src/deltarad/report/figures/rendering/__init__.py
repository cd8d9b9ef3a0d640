"""Turning a matplotlib figure into pixels and a PDF page in one pass.

`savefig` walks the figure, finds its fonts and shapes its text again for each format and each file, which
takes several times as long as building the figure. It is the test oracle of this package.
"""
