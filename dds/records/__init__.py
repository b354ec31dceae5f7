"""Trip and driver files, as they come, read into arrays.

A `layout` says what each column means. `detect` proposes one, `trips` and `shifts` obey one and guess nothing, and
`checks` holds the result against what is believable. `read` takes each file through those steps.
"""
