"""Detection proposes a layout, from the names of the columns and from their values. All guessing is in this folder.

Where the evidence picks one reading it is taken. Where two remain, or none, the error is a question: it names the
column, shows some of its values, and gives the line or flag that answers it.
"""
