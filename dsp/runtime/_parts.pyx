"""Runs the chip's own integer C for some of a pipeline's parts, and keeps what comes out."""

from libc.stdint cimport INT32_MIN, int16_t, int32_t, int64_t, uintptr_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy, memset


cdef extern from "all_parts.h" nogil:
    ctypedef struct nnl_event:
        int64_t start, end
        int label

    ctypedef struct nnl_listener:
        void (*event)(void*, const nnl_event*) noexcept nogil
        void* user

    ctypedef struct nnl_methods:
        void (*push)(const nnl_part*, nnl_run*, const int32_t*) noexcept nogil

    ctypedef struct nnl_part:
        const nnl_methods* methods

    ctypedef struct nnl_pipeline:
        const nnl_part* parts

    ctypedef struct nnl_progress:
        int64_t samples
        int32_t status
        int32_t anomaly

    ctypedef struct nnl_run:
        const nnl_pipeline* pipeline
        unsigned char* memory
        const nnl_listener* listener

    ctypedef struct nnl_named_part:
        const char* name
        const nnl_methods* methods

    const nnl_named_part nnl_all_parts[]
    nnl_progress* nnl_progress_of(nnl_run*)
    void nnl_take(nnl_run*, const int16_t*, size_t)
    void nnl_flush(nnl_run*)
    int16_t nnl_sample_from_float(const float*, int)
    int32_t nnl_logistic(int32_t)


#: The first value of a row that stands for no row: there was no signal to judge.
ABSENT = INT32_MIN


cdef struct Recording:
    char* data
    size_t size, room
    size_t columns
    bint full


cdef char* extend(Recording* recording, size_t size) noexcept nogil:
    """Room for `size` more bytes, or NULL if the memory is full."""
    cdef char* larger
    if recording.size + size > recording.room:
        larger = <char*>realloc(recording.data, 2 * (recording.size + size))
        if not larger:
            recording.full = True
            return NULL
        recording.data, recording.room = larger, 2 * (recording.size + size)
    recording.size += size
    return recording.data + recording.size - size


cdef void record_row(const nnl_part* part, nnl_run* run, const int32_t* row) noexcept nogil:
    cdef Recording* recording = <Recording*>run.listener.user
    cdef size_t size = recording.columns * sizeof(int32_t)
    cdef int32_t* copy = <int32_t*>extend(recording, size)
    if copy and row:
        memcpy(copy, row, size)
    elif copy:
        memset(copy, 0, size)
        copy[0] = INT32_MIN


cdef void record_event(void* user, const nnl_event* event) noexcept nogil:
    cdef int64_t* copy = <int64_t*>extend(<Recording*>user, 3 * sizeof(int64_t))
    if copy:
        copy[0], copy[1], copy[2] = event.start, event.end, event.label


cdef nnl_methods recorder
recorder.push = record_row


def addresses():
    """Where each kind of part is, by its expression in C. `&nnl_recorder` keeps its rows."""
    found = {"&nnl_recorder": <uintptr_t>&recorder}
    cdef size_t i = 0
    while nnl_all_parts[i].name:
        found[nnl_all_parts[i].name.decode()] = <uintptr_t>nnl_all_parts[i].methods
        i += 1
    return found


def to_pcm(const float[::1] values, int16_t[::1] pcm, bint has_gaps):
    """Fill `pcm` with the 16-bit samples of these floats, whose full scale is 1."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            pcm[i] = nnl_sample_from_float(&values[i], has_gaps)


def logistic(int32_t[::1] values):
    """Replace each value by its sigmoid."""
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        values[i] = nnl_logistic(values[i])


cdef class Run:
    """One signal in a packed pipeline that takes rows of `width` values.

    Each call returns the bytes of what came out: rows of `columns` int32 if the last part is the
    recorder, and otherwise a start, an end and a label, as int64, for each span.
    """

    cdef object packed
    cdef size_t width
    cdef nnl_run run
    cdef nnl_listener listener
    cdef Recording recording

    def __cinit__(self, packed, size_t memory_bytes, size_t width, size_t columns):
        self.packed, self.width, self.recording.columns = packed, width, columns
        self.listener.event, self.listener.user = record_event, &self.recording
        self.run.pipeline = <const nnl_pipeline*><uintptr_t>packed.address
        self.run.listener = &self.listener
        self.run.memory = <unsigned char*>calloc(memory_bytes, 1)
        if not self.run.memory:
            raise MemoryError

    def __dealloc__(self):
        free(self.run.memory)
        free(self.recording.data)

    @property
    def status(self):
        return nnl_progress_of(&self.run).status

    @property
    def anomaly(self):
        return nnl_progress_of(&self.run).anomaly

    def set_length(self, int64_t samples):
        """Tell a decoder that runs without its front end where the signal ends."""
        nnl_progress_of(&self.run).samples = samples

    def take(self, const int16_t[:, ::1] samples, bint last):
        """Give samples (count, width) to a front end."""
        self._check(samples.shape[1])
        with nogil:
            if samples.shape[0]:
                nnl_take(&self.run, &samples[0, 0], samples.shape[0])
        return self._results(last)

    def push(self, const int32_t[:, ::1] rows, bint last):
        """Give rows (count, width) to any other part."""
        cdef const nnl_part* first = self.run.pipeline.parts
        cdef Py_ssize_t i
        self._check(rows.shape[1])
        with nogil:
            for i in range(rows.shape[0]):
                if rows[i, 0] == INT32_MIN:
                    first.methods.push(first, &self.run, NULL)
                else:
                    first.methods.push(first, &self.run, &rows[i, 0])
        return self._results(last)

    cdef _check(self, size_t width):
        if width != self.width:
            raise ValueError(f"rows must have {self.width} values; got {width}")

    cdef bytes _results(self, bint last):
        if last:
            nnl_flush(&self.run)
        if self.recording.full:
            raise MemoryError
        cdef size_t size = self.recording.size
        self.recording.size = 0
        return self.recording.data[:size] if size else b""
