# Where an option can go.

def trace_option(
    Model model not None, const u8[::1] available not None, const double[::1] chance not None,
    const double[::1] stop not None,
):
    """The states in which the option can come to choose an action, and those from which it can then stop."""
    running_array = np.array(available, np.bool_)
    cdef u8[::1] running = running_array
    cdef u8[::1] stops_next = np.zeros(model.n_states, np.uint8)
    cdef u8[::1] played = np.zeros(model.n_pairs, np.uint8)
    cdef i32[::1] stack = np.empty(model.n_states, np.int32)
    cdef i32 count = 0
    cdef i32 state, pair, outcome, target
    with nogil:
        for state in range(model.n_states):
            if running[state]:
                stack[count] = state
                count += 1
        while count:
            count -= 1
            state = stack[count]
            for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                if chance[pair] == 0:
                    continue
                played[pair] = True
                for outcome in range(model.first_outcome[pair], model.first_outcome[pair + 1]):
                    target = model.next_state[outcome]
                    stops_next[state] |= stop[target] > 0
                    if stop[target] < 1 and not running[target]:
                        running[target] = True
                        stack[count] = target
                        count += 1
    return running_array, steps_to(model, stops_next, played) >= 0
