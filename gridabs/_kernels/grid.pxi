# From a grid of cells to states and outcomes.

def number_cells(const u8[:, ::1] walls not None, i32 start_row, i32 start_column):
    """Number the cells breadth first from the start. Returns coordinates [n, 2] and the moves' targets [n, 4]."""
    cdef i32 rows = walls.shape[0], columns = walls.shape[1], state = 0, count = 1, action, row, column
    coordinates_array, moves_array = np.empty((rows * columns, 2), np.int32), np.empty((rows * columns, 4), np.int32)
    cdef i32[:, ::1] coordinates = coordinates_array, moves = moves_array
    cdef i32[:, ::1] number = np.full((rows, columns), -1, np.int32)
    cdef i32[4] down = [-1, 1, 0, 0], right = [0, 0, -1, 1]
    cdef i64 work = 0
    with nogil:
        coordinates[0, 0], coordinates[0, 1], number[start_row, start_column] = start_row, start_column, 0
        while state < count:
            for action in range(4):
                row, column = coordinates[state, 0] + down[action], coordinates[state, 1] + right[action]
                if not (0 <= row < rows and 0 <= column < columns) or walls[row, column]:
                    moves[state, action] = state
                    continue
                if number[row, column] < 0:
                    coordinates[count, 0], coordinates[count, 1], number[row, column] = row, column, count
                    count += 1
                moves[state, action] = number[row, column]
            state += 1
            breathe(&work, 8)
    return coordinates_array[:count], moves_array[:count]


def grid_outcomes(const i32[:, ::1] moves not None, const u8[::1] goal not None, double slip, double step_cost):
    """The outcome arrays of a grid whose moves slip to either side with the total probability `slip`."""
    cdef i32 n = moves.shape[0], state, action, way, target, outcome, count = 0
    cdef i32 first_way = slip == 1, n_ways = 3 if slip / 2 > 0 else 1
    cdef i64 work = 0, size = 4 * <i64>n * n_ways
    first_array, next_array = np.zeros(4 * n + 1, np.int32), np.empty(size, np.int32)
    probability_array, reward_array = np.empty(size), np.zeros(size)
    cdef i32[::1] first_outcome = first_array, next_state = next_array
    cdef double[::1] probability = probability_array, reward = reward_array
    with nogil:
        for state in range(n):
            for action in range(4):
                for way in range(first_way, n_ways):  # ahead, then the two sides
                    target = moves[state, (2 if action < 2 else 0) + way - 1 if way else action]
                    outcome = first_outcome[4 * state + action]
                    while outcome < count and next_state[outcome] != target:
                        outcome += 1
                    if outcome == count:
                        next_state[count], probability[count] = target, 0
                        if goal[target] or step_cost:  # pages of zeros that are never written take no memory
                            reward[count] = goal[target] - step_cost
                        count += 1
                    probability[outcome] += slip / 2 if way else 1 - slip
                first_outcome[4 * state + action + 1] = count
            breathe(&work, 16)
    return {
        "first_outcome": first_array,
        "next_state": next_array[:count],
        "probability": probability_array[:count],
        "reward": reward_array[:count],
    }
