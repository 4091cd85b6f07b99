"""The signal pipeline that vad, machine, clips and spectrum are composed of.

    samples -> front end -> frames -> input stages -> network -> scores -> decoder -> spans

Each part is a frozen dataclass, which the model file stores and the export reads. Its `open` gives
the state for one signal, whose `push` takes that signal in any chunking. So training, whole files,
live streams and the C all follow one definition.
"""
