# Stepping many environments at once.

from gridabs._util.checks import numeric

cdef enum:  # in the order of Gymnasium's AutoresetMode
    NEXT_STEP
    SAME_STEP
    DISABLED

ctypedef fused Action:
    i32
    i64

cdef struct Results:  # one entry an environment
    i64* state
    double* reward
    u8* terminated
    u8* truncated


cdef object read_actions(actions, Py_ssize_t count, i32 n_actions):
    """`actions` as a plain row of int32 or int64 that are all in range."""
    if is_row(actions, cnp.NPY_INT64, count):
        if all_below(<i64*>data_of(actions), count, n_actions):
            return actions
    elif is_row(actions, cnp.NPY_INT32, count) and all_below(<i32*>data_of(actions), count, n_actions):
        return actions
    given = numeric("actions", actions, integers=True)
    if given.shape != (count,):
        raise InputError(f"actions must have the shape ({count},), not {given.shape}")
    row = given.astype(np.int64)
    if not all_below(<i64*>data_of(row), count, n_actions):
        at = ((row < 0) | (row >= n_actions)).argmax()
        raise InputError(f"actions must lie from 0 to {n_actions - 1}, but environment {at} got {given[at]}")
    return row


cdef inline bint all_below(const Action* actions, Py_ssize_t count, i32 bound) noexcept nogil:
    """An action is in range if neither it nor bound - 1 - it has its sign bit set, which needs no branch."""
    cdef Action signs = 0
    cdef Py_ssize_t i, j
    for i in range(count // 16):  # a fixed inner length lets the compiler vectorise at -O2
        for j in range(16):
            signs |= actions[16 * i + j] | <Action>(<u64>(bound - 1) - <u64>actions[16 * i + j])
    for i in range(count // 16 * 16, count):
        signs |= actions[i] | <Action>(<u64>(bound - 1) - <u64>actions[i])
    return signs >= 0


cdef inline i64 action_at(actions, Py_ssize_t i) noexcept:
    if cnp.PyArray_TYPE(<cnp.ndarray>actions) == cnp.NPY_INT32:
        return (<i32*>data_of(actions))[i]
    return (<i64*>data_of(actions))[i]


def translate_actions(View view not None, const i64[::1] states not None, actions, const u8[::1] ignored not None):
    """The ground action that each of `actions` plays in its state."""
    cdef Py_ssize_t count = states.shape[0]
    cdef Py_ssize_t i
    actions = read_actions(actions, count, view.model.n_actions)
    result = np.empty(count, np.int64)
    cdef i64* played = <i64*>data_of(result)
    for i in range(count):
        played[i] = view.ground_action(states[i], action_at(actions, i), ignored[i])
    return result


def action_masks(View view not None, const i64[::1] states not None, const u8[::1] which, const u8[:, ::1] allowed):
    """[n, n_actions] As `View.mask` for each state, with zeros in the rows that `which` leaves out."""
    masks = np.zeros((states.shape[0], view.model.n_actions), np.int8)
    cdef u8* rows = <u8*>data_of(masks)
    cdef Py_ssize_t i
    for i in range(states.shape[0]):
        if which is None or which[i]:
            view.mark(states[i], rows + i * view.model.n_actions, NULL if allowed is None else <u8*>&allowed[i, 0])
    return masks


@cython.final
cdef class Batch:
    """The episodes of a vector environment. Each behaves as a `Stepper` under a time limit would."""
    cdef readonly object states  # [count] int64
    cdef i64[::1] state, moves_left  # no moves are left once an episode has ended
    cdef u64[::1] stream
    cdef Py_ssize_t count
    cdef i64 limit
    cdef int mode
    cdef readonly bint started

    def __init__(self, Py_ssize_t count, i64 limit, int mode):
        self.count = count
        self.limit = limit
        self.mode = mode
        self.states = np.zeros(count, np.int64)
        self.state = self.states
        self.moves_left = np.zeros(count, np.int64)
        self.stream = np.zeros(count, np.uint64)

    def __reduce__(self):
        saved = self.states, np.asarray(self.moves_left), np.asarray(self.stream), self.started
        return Batch, (self.count, self.limit, self.mode), saved

    def __setstate__(self, saved):
        states, moves_left, stream, self.started = saved
        self.states[:] = states
        self.moves_left = moves_left.copy()
        self.stream = stream.copy()

    def seed(self, const u64[::1] seeds not None, const u8[::1] which not None):
        cdef Py_ssize_t i
        for i in range(self.count):
            if which[i]:
                self.stream[i] = new_stream(seeds[i], 0)

    def reset(self, View view not None, which, i32 start):
        """Start episodes in the environments of the mask `which`, from `start` unless it is -1."""
        cdef const u8[::1] chosen = which
        cdef Py_ssize_t i
        for i in range(self.count):
            if chosen[i] and start < 0:
                self.restart(view.model, i)
            elif chosen[i]:
                self.state[i] = start
                self.moves_left[i] = self.limit
        self.started = True
        return self.observe(view), self.describe(view, which)

    def step(self, View view not None, actions):
        if not self.started:
            raise InputError("call reset() before step()")
        actions = read_actions(actions, self.count, view.model.n_actions)
        if self.mode == DISABLED or not view.complete:
            self.check(view, actions)

        states = new_row(self.count, cnp.NPY_INT64)
        rewards = new_row(self.count, cnp.NPY_FLOAT64)
        terminated = new_row(self.count, cnp.NPY_BOOL)
        truncated = new_row(self.count, cnp.NPY_BOOL)
        cdef Results results = Results(
            <i64*>data_of(states), <double*>data_of(rewards), <u8*>data_of(terminated), <u8*>data_of(truncated)
        )
        if cnp.PyArray_TYPE(<cnp.ndarray>actions) == cnp.NPY_INT32:
            advance(self, view, <i32*>data_of(actions), results)
        else:
            advance(self, view, <i64*>data_of(actions), results)

        cdef dict final = self.finish(view, results) if self.mode == SAME_STEP else None
        cdef dict info = {}
        if not view.ground:
            info["ground_state"] = states
            info["_ground_state"] = self.everyone()
            states = self.observe(view)
        if not view.complete:
            info["action_mask"] = action_masks(view, self.states, None, None)
            info["_action_mask"] = self.everyone()
        if final is not None:
            info.update(final)
        return states, rewards, terminated, truncated, info

    cdef check(self, View view, actions):
        """Refuse a step before any environment has taken it."""
        cdef Py_ssize_t i
        for i in range(self.count):
            if self.moves_left[i] and not view.complete:
                view.choose(self.state[i], action_at(actions, i), view.model.terminal[self.state[i]])
            elif self.mode == DISABLED and not self.moves_left[i]:
                raise InputError(f'environment {i} has ended; call reset(options={{"reset_mask": ...}}) first')

    cdef dict finish(self, View view, Results results):
        """Restart the episodes that have just ended, and return the info on their last states."""
        if not (memchr(results.terminated, 1, self.count) or memchr(results.truncated, 1, self.count)):
            return None
        ended = np.zeros(self.count, np.bool_)
        last = np.empty(self.count, object)
        cdef u8* has_ended = <u8*>data_of(ended)
        cdef Py_ssize_t i
        for i in range(self.count):
            has_ended[i] = not self.moves_left[i]
        info = self.describe(view, ended)
        for i in range(self.count):
            if has_ended[i]:
                last[i] = view.shown(self.state[i])
                results.state[i] = self.restart(view.model, i)
        return {"final_obs": last, "_final_obs": ended, "final_info": info, "_final_info": ended.copy()}

    cdef inline i64 restart(self, Model model, Py_ssize_t i) noexcept nogil:
        self.state[i] = model.draw_start(&self.stream[i])
        self.moves_left[i] = self.limit
        return self.state[i]

    cdef object observe(self, View view):
        observations = new_row(self.count, cnp.NPY_INT64)
        cdef i64* shown = <i64*>data_of(observations)
        cdef const i64* state = &self.state[0]
        cdef const i32* labels
        cdef Py_ssize_t count = self.count
        cdef Py_ssize_t i
        if view.ground:
            memcpy(shown, state, count * sizeof(i64))
        else:
            labels = &view.labels[0]
            for i in range(count):
                shown[i] = labels[state[i]]
        return observations

    cdef dict describe(self, View view, which):
        """The info of the environments in `which`, laid out as Gymnasium does."""
        info = {}
        if not view.ground:
            info["ground_state"] = np.where(which, self.states, 0)
            info["_ground_state"] = which.copy()
        if not view.complete:
            info["action_mask"] = action_masks(view, self.states, which, None)
            info["_action_mask"] = which.copy()
        return info

    cdef object everyone(self):
        present = new_row(self.count, cnp.NPY_BOOL)
        memset(data_of(present), 1, self.count)
        return present


cdef void advance(Batch batch, View view, const Action* actions, Results results) noexcept nogil:
    # Constant flags give each common case a loop of its own, with no tests in it.
    if view.model.may_start_ended or not (view.complete and view.model.deterministic):
        advance_as(batch, view, actions, results, False, False)
    elif view.ground:
        advance_as(batch, view, actions, results, True, False)
    else:
        advance_as(batch, view, actions, results, True, True)


cdef inline void advance_as(
    Batch batch, View view, const Action* actions, Results results, bint plain, bint translated
) noexcept nogil:
    """In a `plain` model no episode starts at its end, and state * n_actions + action is both pair and outcome."""
    # In locals, since the compiler must assume that a store of a byte changes any field.
    cdef i64* states = &batch.state[0]
    cdef i64* moves_left = &batch.moves_left[0]
    cdef const i32* next_state = &view.model.next_state[0] if view.model.n_pairs else NULL
    cdef const double* reward = &view.model.reward[0] if view.model.n_pairs else NULL
    cdef const u8* terminal = &view.model.terminal[0]
    cdef const i32* played = &view.played[0] if translated else NULL
    cdef i64 n_actions = view.model.n_actions
    cdef i64 state, outcome, left
    cdef Py_ssize_t count = batch.count
    cdef Py_ssize_t i
    memset(results.terminated, 0, count)
    memset(results.truncated, 0, count)
    for i in range(count):
        state = states[i]
        left = moves_left[i]
        if not left:
            batch.restart(view.model, i)
            results.reward[i] = 0
            continue
        if not plain and terminal[state]:  # an episode that started at its end
            results.reward[i] = 0
        else:
            if plain:
                outcome = state * n_actions + actions[i]
                outcome = played[outcome] if translated else outcome
            else:
                outcome = view.model.draw_outcome(view.find(state, actions[i]), &batch.stream[i])
            state = next_state[outcome]
            results.reward[i] = reward[outcome]
        states[i] = state
        moves_left[i] = left - 1
        if terminal[state] or left == 1:
            results.terminated[i] = terminal[state]
            results.truncated[i] = left == 1
            moves_left[i] = 0
    memcpy(results.state, states, count * sizeof(i64))
