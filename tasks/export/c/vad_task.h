/* Endpoint detection: frames, the noise floor or MFCCs, the network, and the segmenter. */

enum { STATIC_COLUMNS = MODEL_COLUMNS / (ORDERS + 1) };

/* The first sample of the time that a frame stands for: a hop around its centre. */
static int64_t sample_of(const model_state *s, int64_t frame) {
    const int64_t at = frame ? frame * front.hop + (front.length - front.hop) / 2 : 0;
    return at < s->seen ? at : s->seen;
}

static void close_event(model_state *s, int64_t limit, const nnl_listener *to) {
    if (s->open && s->end - s->start >= MIN_EVENT) {
        const int64_t start = s->start - PAD > s->reported ? s->start - PAD : s->reported;
        s->reported = s->end + PAD < limit ? s->end + PAD : limit;
        tell_event(to, sample_of(s, start), sample_of(s, s->reported), 0);
    }
    s->open = 0;
}

/* Hysteresis; then short gaps are bridged, short events dropped and the rest padded. */
static void segment(model_state *s, int64_t frame, float p, const nnl_listener *to) {
    tell_scores(to, &p);
    if (s->active && p < OFF) {
        s->active = 0, s->end = frame;
    } else if (!s->active && p >= ON) {
        if (frame - s->end >= MIN_GAP) close_event(s, frame, to);
        if (!s->open) s->start = frame;
        s->active = s->open = 1;
    }
    if (!s->active && frame + 1 - s->end >= (MIN_GAP > PAD ? MIN_GAP : PAD))
        close_event(s, frame + 1, to);
}

#if NOISE_FLOOR
/* Band powers to x (bands, 2): the level, and its height above the running noise floor. */
static void inputs(model_state *s, const float *power, float *x) {
    float total = 0;
    int m;
    for (m = 0; m < MODEL_COLUMNS; m++) total += power[m];
    if (total != 0) s->heard += 1, s->phase = s->phase >= SPAN ? 1 : s->phase + 1;
    for (m = 0; m < MODEL_COLUMNS; m++) {
        float *level = s->floor + 4 * m, *f = level + 1, *low = level + 2, *last_low = level + 3;
        const float L = logf(power[m] + TINY);
        x[2 * m] = (L + 9) / 4, x[2 * m + 1] = 0;
        if (total != 0) { /* digital silence says nothing about the noise */
            const float early = 1 / s->heard;
            *level += nnl_max(SMOOTH, early) * (L - *level);
            *f += (*level - *f) * (*level < *f ? nnl_max(FALL, early) : s->heard <= SETTLE ? early : RISE);
            *low = s->phase == 1 ? *level : nnl_min(*low, *level);
            if (s->phase >= SPAN) { /* what has lasted for two spans is the new floor */
                if (s->heard > SPAN) *f = nnl_max(*f, nnl_min(*last_low, *low));
                *last_low = *low;
            }
            x[2 * m + 1] = asinhf(2 * (L - *f));
        }
    }
}
#else
static void inputs(model_state *s, const float *row, float *x) {
    (void)s;
    memcpy(x, row, MODEL_COLUMNS * sizeof *x);
}
#endif

/* Add the frame of that age to the step; a full step gives a logit for each of its frames. */
static void hear(model_state *s, int age, const nnl_listener *to) {
    const float *logits;
    int i;
    for (i = 0; i < MODEL_COLUMNS; i++)
        s->sum[i] += nnl_delta(&front, &s->fill, s->history + i % STATIC_COLUMNS, STATIC_COLUMNS,
                               i / STATIC_COLUMNS, age) / STEP;
    if (++s->summed < STEP) return;
    inputs(s, s->sum, s->work);
    memset(s->sum, 0, sizeof s->sum);
    s->summed = 0;
    logits = nnl_step(&network, s->memory, s->work, s->rounded);
    for (i = 0; i < STEP; i++) {
        const int64_t frame = s->logits++ - DELAY;
        if (frame >= 0 && frame < s->frames) segment(s, frame, nnl_sigmoid(logits[i]), to);
    }
}

static void analyse(model_state *s, const nnl_listener *to) {
    float *bands = s->work + front.n_fft;
    nnl_age(&front, &s->fill, s->history, STATIC_COLUMNS);
    nnl_bands(&front, s->frame, s->fill.filled, s->work, NOISE_FLOOR ? s->history : bands);
    if (!NOISE_FLOOR) nnl_cepstrum(&front, bands, s->history);
    s->frames++;
    if (s->fill.rows > nnl_reach(&front)) hear(s, nnl_reach(&front), to);
}

static void take(model_state *s, const float *sample, const nnl_listener *to) {
    if (nnl_take(&front, &s->fill, s->frame, *sample)) analyse(s, to);
}

static void finish(model_state *s, const nnl_listener *to) {
    int age;
    if (!s->frames) return;
    if (PAD_LAST_FRAME && s->fill.filled < front.length) analyse(s, to);
    for (age = nnl_reach(&front) - 1; age >= 0; age--)
        if (age < s->fill.rows) hear(s, age, to);
    while (s->logits - DELAY < s->frames) hear(s, 0, to); /* the last frame stands for the future */
    if (s->active) s->end = s->frames;
    close_event(s, s->frames, to);
}
