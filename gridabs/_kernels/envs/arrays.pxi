# Making and reading NumPy arrays through its C API. A call from Python costs more than stepping 64 environments.

cimport numpy as cnp

cnp.import_array()


cdef inline void* data_of(array) noexcept:
    return cnp.PyArray_DATA(<cnp.ndarray>array)


cdef inline object new_row(cnp.npy_intp length, int type_number):
    return cnp.PyArray_SimpleNew(1, &length, type_number)


cdef inline bint is_row(array, int type_number, Py_ssize_t length) noexcept:
    """Whether `array` is a plain NumPy array of `length` items of that type, which a C pointer can read."""
    return (
        cnp.PyArray_CheckExact(array)
        and cnp.PyArray_TYPE(<cnp.ndarray>array) == type_number
        and cnp.PyArray_NDIM(<cnp.ndarray>array) == 1
        and cnp.PyArray_DIM(<cnp.ndarray>array, 0) == length
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>array)
    )
