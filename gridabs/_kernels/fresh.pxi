# NumPy arrays at a few nanoseconds each: making one takes longer than stepping 64 environments.

from cpython.list cimport PyList_GET_ITEM

cdef extern from *:
    """
    /* The start of NumPy's PyArrayObject_fields. It is the same in NumPy 1 and 2, and declaring it here keeps
       NumPy's headers out of the build. */
    typedef struct {
        PyObject_HEAD
        char *data;
        int nd;
        Py_ssize_t *dimensions, *strides;
        PyObject *base, *descr;
        int flags;
        PyObject *weakreflist;
    } ArrayHeader;
    """
    ctypedef struct ArrayHeader:
        char* data
        int nd
        Py_ssize_t* dimensions
        Py_ssize_t* strides
        void* descr
        int flags
        void* weakreflist
    Py_ssize_t reference_count "Py_REFCNT"(void*)

cdef enum:
    SHELF_SIZE = 4  # a training loop holds the last two or three results
    ALIGNED = 0x100

cdef object NDARRAY = np.ndarray
cdef object INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64), FLOAT = np.dtype(float), BOOL = np.dtype(bool)


cdef inline char* data_of(array) noexcept:
    return (<ArrayHeader*><void*>array).data


cdef check_header():
    probe = np.empty(3, INT64)
    if <size_t>data_of(probe) != probe.__array_interface__["data"][0] or not is_row(probe, INT64, 3, 8):
        raise ImportError(f"gridabs does not know the array layout of NumPy {np.__version__}")


check_header()


cdef inline bint is_row(array, dtype, Py_ssize_t length, Py_ssize_t item_size) noexcept:
    """Whether `array` is a plain, contiguous NumPy array of `length` items of `dtype`."""
    cdef ArrayHeader* header = <ArrayHeader*><void*>array
    return (
        type(array) is NDARRAY and header.descr == <void*>dtype and header.nd == 1 and header.flags & ALIGNED
        and header.dimensions[0] == length and (header.strides[0] == item_size or length == 1)
    )


@cython.final
cdef class Shelf:
    """Hands out arrays of one length and type. It reuses one only if nothing else refers to it or has altered it."""
    cdef list arrays
    cdef object dtype
    cdef Py_ssize_t length, item_size, oldest
    cdef int flags

    def __init__(self, Py_ssize_t length, dtype):
        self.arrays = [np.empty(length, dtype) for _ in range(SHELF_SIZE)]
        self.dtype, self.length, self.item_size = dtype, length, dtype.itemsize
        self.flags = (<ArrayHeader*><void*>self.arrays[0]).flags

    cdef inline object take(self):
        cdef ArrayHeader* header
        cdef Py_ssize_t i
        for i in range(SHELF_SIZE):
            header = <ArrayHeader*>PyList_GET_ITEM(self.arrays, i)
            # Views and buffers of an array count as references to it.
            if reference_count(header) == 1 and header.weakreflist == NULL and header.flags == self.flags:
                if is_row(<object><void*>header, self.dtype, self.length, self.item_size):
                    return <object><void*>header
        array = self.arrays[self.oldest] = np.empty(self.length, self.dtype)
        self.oldest = (self.oldest + 1) % SHELF_SIZE
        return array
