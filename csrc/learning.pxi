# The part of _core.pyx that binds learning.h.

cdef kae_matrix as_matrix(const float[:, :] values) except *:
    cdef Py_ssize_t size = sizeof(float)
    require(min(values.shape[0], values.shape[1]) >= 1, "a matrix is empty")
    require(values.strides[0] % size == values.strides[1] % size == 0, "a matrix is not aligned")
    return kae_matrix(&values[0, 0], values.shape[0], values.shape[1], values.strides[0] // size,
                      values.strides[1] // size)


def multiply(const float[:, :] left not None, const float[:, :] right not None, const float[::1] biases=None, out=None):
    """`left @ right + biases`. The factors may be transposed views."""
    cdef kae_matrix one = as_matrix(left), other = as_matrix(right)
    result = np.empty((one.rows, other.columns), np.float32) if out is None else out
    cdef float[:, ::1] product = result
    require(one.columns == other.rows and product.shape[0] == one.rows and product.shape[1] == other.columns
            and (biases is None or biases.shape[0] == other.columns), "the shapes differ")
    cdef const float *added = NULL
    if biases is not None:
        added = &biases[0]
    with nogil:
        status = kernels.multiply(&one, &other, added, &product[0, 0])
    checked(status)
    return result


def noisy_rows(rows not None, const int32_t[::1] chosen not None, const float[::1] mean not None,
               const float[::1] scale not None, const float[:, ::1] noise not None):
    """`(rows[chosen] - mean) * scale + noise`, of rows in half precision."""
    require(rows.dtype == np.float16, "the rows must be in half precision")
    cdef const uint16_t[:, ::1] halves = rows.view(np.uint16)
    require(halves.shape[1] == mean.shape[0] == scale.shape[0] == noise.shape[1] and noise.shape[0] == chosen.shape[0],
            "the shapes differ")
    require(within(chosen, halves.shape[0]), "a row lies outside its range")
    result = np.empty((noise.shape[0], noise.shape[1]), np.float32)
    cdef float[:, ::1] out = result
    with nogil:
        kernels.noisy_rows(&halves[0, 0], halves.shape[1], &chosen[0], chosen.shape[0], &mean[0], &scale[0],
                           &noise[0, 0], &out[0, 0])
    return result


def adamw_step(float[:, ::1] weights not None, const float[:, ::1] slopes not None, float[:, :, ::1] moments not None,
               float momentum, float square_momentum, float kept, float pace):
    """Updates the weights, and the `moments`: the running means of the slopes and of their squares."""
    require(moments.shape[0] == 2 and weights.shape[0] == slopes.shape[0] == moments.shape[1]
            and weights.shape[1] == slopes.shape[1] == moments.shape[2], "the shapes differ")
    cdef kae_adamw how = kae_adamw(momentum, square_momentum, kept, pace)
    with nogil:
        kernels.adamw_step(&how, &slopes[0, 0], slopes.shape[0] * slopes.shape[1], &moments[0, 0, 0],
                           &moments[1, 0, 0], &weights[0, 0])
