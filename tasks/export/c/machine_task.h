/* Working condition: frames, a network for each window, the gate, and Viterbi's smoothing.
 *
 * The network hears each frame as it comes, since holding a window back for the gate would take
 * more memory than all the rest. So the gate gives its verdicts here, but saves no work. */

enum { MAGNITUDE, CROSSINGS, SPECTRUM, UNKNOWN = MODEL_SCORES };
#define WINDOW_SAMPLES ((int64_t)WINDOW * front.hop)

/* The next window's label is final. */
static void decide(model_state *s, int label, const nnl_listener *to) {
    if (s->decided && label != s->label) {
        tell_event(to, s->since * WINDOW_SAMPLES, s->decided * WINDOW_SAMPLES, s->label);
        s->since = s->decided;
    }
    s->label = label, s->decided++;
}

static void settle(model_state *s, int keep, const nnl_listener *to) {
    while (s->waiting > keep) decide(s, s->paths[s->best][--s->waiting], to);
}

/* Extend the best path to each class by the last window. A change of class has a cost. */
static void smooth(model_state *s, int64_t samples, const nnl_listener *to) {
    const int leader = s->best;
    const double change = (double)SMOOTH / 2;
    double top;
    int c;
    if (!s->heard) {
        settle(s, 0, to);
        decide(s, UNKNOWN, to);
        memset(s->behind, 0, sizeof s->behind);
        return;
    }
    for (c = 0; c < MODEL_SCORES; c++)
        if (s->behind[c] >= change) {
            s->behind[c] = change;
            memmove(s->paths[c], s->paths[leader], MODEL_LAG + 1);
        }
    for (c = s->best = 0; c < MODEL_SCORES; c++) {
        s->behind[c] -= (double)samples / MODEL_RATE * (double)s->p[c];
        memmove(s->paths[c] + 1, s->paths[c], MODEL_LAG);
        s->paths[c][0] = (uint8_t)c;
        if (s->behind[c] < s->behind[s->best]) s->best = c;
    }
    for (c = 0, top = s->behind[s->best]; c < MODEL_SCORES; c++) s->behind[c] -= top;
    s->waiting++;
    settle(s, MODEL_LAG, to);
}

/* The window is over: digital silence, then the gate, then the network. */
static void judge(model_state *s, const nnl_listener *to) {
    const float living = (float)(s->alive ? s->alive : 1), level = s->magnitude / living;
    int c, top = 0, quiet;
    if (s->windows++) smooth(s, WINDOW_SAMPLES, to);
    s->heard = 2 * s->alive > s->frames;
    quiet = s->heard && level <= GATE_MAGNITUDE && s->crossings / living <= GATE_CROSSINGS;
    memcpy(s->p, s->logits, sizeof s->p);
    nnl_softmax(s->p, MODEL_SCORES);
    for (c = 0; c < MODEL_SCORES; c++) top = s->p[c] > s->p[top] ? c : top;
    if (!s->heard) memset(s->p, 0, sizeof s->p);
    if (quiet && (!GATE_CONFIRMS || level <= s->ceiling))
        for (c = 0; c < MODEL_SCORES; c++) s->p[c] = c == GATE_LABEL;
    else
        s->ceiling = quiet && top == GATE_LABEL ? GATE_MARGIN * level : 0;
    tell_scores(to, s->p);
    s->frames = s->alive = 0, s->magnitude = s->crossings = 0;
    memset(s->memory, 0, sizeof s->memory);
}

/* The frame of that age to the network's input. */
static void inputs(const model_state *s, int age, float *x) {
    const float *row = s->history + age * COLUMNS;
    int order, i;
    if (USE_MAGNITUDE) *x++ = row[MAGNITUDE];
    if (USE_CROSSINGS) *x++ = row[CROSSINGS];
    if (!front.coefficients) { /* the log bands less the level, and then the level */
        float level = 0;
        for (i = 0; i < front.bands / 2; i++) level += row[SPECTRUM + i];
        x[front.bands] = level /= (float)(front.bands / 2);
        for (i = 0; i < front.bands; i++) x[i] = nnl_max(row[SPECTRUM + i] - level, -DEPTH);
    }
    for (order = 0; order <= front.orders; order++)
        for (i = 0; USE_ORDERS >> order & 1 && i < front.coefficients; i++)
            *x++ = nnl_delta(&front, &s->fill, s->history + SPECTRUM + i, COLUMNS, order, age);
}

static void hear(model_state *s, int age, const nnl_listener *to) {
    const float *row = s->history + age * COLUMNS;
    if (row[MAGNITUDE] >= DEAD) {
        s->alive++, s->magnitude += row[MAGNITUDE], s->crossings += row[CROSSINGS];
        inputs(s, age, s->work);
        memcpy(s->logits, nnl_step(&network, s->memory, s->work, s->rounded), sizeof s->logits);
    }
    if (++s->frames == WINDOW) judge(s, to);
}

/* The frame's mean magnitude, and how often it crosses +-THRESHOLD, both about its mean. */
static void measure(const float *x, float *row) {
    float mean = 0, magnitude = 0;
    int n, crossings = 0, zone = 0;
    for (n = 0; n < front.length; n++) mean += x[n] - x[0];
    mean = x[0] + mean / (float)front.length;
    for (n = 0; n < front.length; n++) {
        const int before = zone;
        zone = (x[n] - mean >= THRESHOLD) + (x[n] - mean >= -THRESHOLD);
        if (n) crossings += zone > before ? zone - before : before - zone;
        magnitude += fabsf(x[n] - mean);
    }
    row[MAGNITUDE] = magnitude / (float)front.length, row[CROSSINGS] = (float)crossings;
}

static void take(model_state *s, const float *sample, const nnl_listener *to) {
    if (!nnl_take(&front, &s->fill, s->frame, *sample)) return;
    nnl_age(&front, &s->fill, s->history, COLUMNS);
    measure(s->frame + 1, s->history);
    nnl_bands(&front, s->frame, front.length, s->work, s->work + front.n_fft);
    nnl_cepstrum(&front, s->work + front.n_fft, s->history + SPECTRUM);
    if (s->fill.rows > nnl_reach(&front)) hear(s, nnl_reach(&front), to);
}

/* The last window takes in a remainder of under half a window. */
static void finish(model_state *s, const nnl_listener *to) {
    int age;
    if (!s->seen) return;
    for (age = nnl_reach(&front) - 1; age >= 0; age--)
        if (age < s->fill.rows) hear(s, age, to);
    if (!s->windows || 2 * s->frames >= WINDOW) judge(s, to);
    smooth(s, s->seen - (s->windows - 1) * WINDOW_SAMPLES, to);
    settle(s, 0, to);
    tell_event(to, s->since * WINDOW_SAMPLES, s->seen, s->label);
}
