# Several uniformly random moves at once, in a deterministic model whose states have all actions. Each move of a walk
# waits for the last, so a table of every short sequence of actions makes it that many times quicker.

cdef enum:
    MOST_SEQUENCES = 256
    MOST_LEAPS = 1 << 17  # so that the table stays in the cache, and a state fits in 16 bits


@cython.final
cdef class Leaps:
    cdef i32 length  # in moves
    cdef i32 n_sequences
    cdef double discount  # of one leap
    cdef u16[::1] landing  # [state * n_sequences + sequence]; a terminal state absorbs
    cdef double[::1] payoff

    def __init__(self, Model model not None, i32 length):
        self.length = length
        self.n_sequences = <i32>pow(model.n_actions, length)
        self.discount = pow(model.gamma, length)
        self.landing = np.empty(model.n_states * self.n_sequences, np.uint16)
        self.payoff = np.zeros(model.n_states * self.n_sequences)
        cdef i32 leap, state, sequence, pair, _
        cdef double discount
        for leap in range(self.landing.shape[0]):
            state = leap // self.n_sequences
            sequence = leap % self.n_sequences
            discount = 1
            for _ in range(length):
                if not model.terminal[state]:
                    pair = state * model.n_actions + sequence % model.n_actions
                    self.payoff[leap] += discount * model.reward[pair]
                    state = model.next_state[pair]
                sequence //= model.n_actions
                discount *= model.gamma
            self.landing[leap] = state

    cdef inline Move take(self, i32 state, u64* stream) noexcept nogil:
        cdef i32 leap = state * self.n_sequences + random_below(stream, self.n_sequences)
        return Move(self.payoff[leap], self.landing[leap])


cdef Leaps leaps_of(Model model):
    """The longest that fit; None where there are none."""
    cdef i32 length = 1
    if not (model.deterministic and model.complete and model.n_actions > 1):
        return None
    while pow(model.n_actions, length + 1) <= min(<double>MOST_SEQUENCES, <double>MOST_LEAPS / model.n_states):
        length += 1
    return Leaps(model, length) if length > 1 else None
