/* Spectrum sensing: each block's circular autocovariance, a network for each decision's blocks,
 * and the calibrated threshold. */

enum { LEVEL, RISE, SHAPE, MEAN = MODEL_LAGS + 1, PART = 64 };

/* Add z conj(the sample k before it) for each lag from `least` on. */
static void correlate(model_state *s, const float *z, int least) {
    int k;
    memmove(s->recent[1], s->recent[0], MODEL_LAGS * sizeof s->recent[0]);
    s->recent[0][0] = z[0], s->recent[0][1] = z[1];
    for (k = least; k <= MODEL_LAGS; k++) {
        s->part[k][0] += z[0] * s->recent[k][0] + z[1] * s->recent[k][1];
        s->part[k][1] += z[1] * s->recent[k][0] - z[0] * s->recent[k][1];
    }
}

static void carry(model_state *s) {
    int k;
    for (k = 0; k <= MEAN; k++) s->total[k][0] += s->part[k][0], s->total[k][1] += s->part[k][1];
    memset(s->part, 0, sizeof s->part);
}

/* The block's sums to x: its level, the rise of that, and its shape, in the noise's spreads. */
static void inputs(model_state *s, float *x) {
    float offset, power;
    int k;
    for (k = 0; k < MODEL_LAGS; k++) correlate(s, s->first[k], k + 1); /* around the circle */
    carry(s);
    offset = (s->total[MEAN][0] * s->total[MEAN][0] + s->total[MEAN][1] * s->total[MEAN][1]) / BLOCK;
    power = nnl_max(0, s->total[0][0] - offset) / BLOCK + TINY;
    s->sounding |= power > 2 * TINY;
    x[LEVEL] = logf(power);
    x[RISE] = s->blocks ? x[LEVEL] - s->level : 0;
    s->level = x[LEVEL];
    for (k = 1; k <= MODEL_LAGS; k++) {
        x[SHAPE + 2 * k - 2] = (s->total[k][0] - offset) / BLOCK / power;
        x[SHAPE + 2 * k - 1] = s->total[k][1] / BLOCK / power;
    }
    for (k = 0; k < SHAPE + 2 * MODEL_LAGS; k++)
        x[k] = nnl_min(LIMIT, nnl_max(k == LEVEL ? 0 : -LIMIT, (x[k] - centre[k]) * scale[k]));
    memset(s->total, 0, sizeof s->total);
    memset(s->recent, 0, sizeof s->recent);
}

static void decide(model_state *s, float score, const nnl_listener *to) {
    const int64_t start = s->seen - (int64_t)BLOCK * BLOCKS;
    const int occupied = s->sounding && score > THRESHOLD;
    const float p = s->sounding ? nnl_sigmoid(score) : 0;
    tell_scores(to, &p);
    if (occupied && !s->occupied) s->since = start;
    if (!occupied && s->occupied) tell_event(to, s->since, start, 0);
    s->occupied = occupied, s->sounding = s->blocks = 0;
    memset(s->memory, 0, sizeof s->memory);
}

static void take(model_state *s, const float *sample, const nnl_listener *to) {
    float z[2], score;
    int i;
    for (i = 0; i < 2; i++) {
        if (!s->filled) s->pivot[i] = sample[i];
        s->part[MEAN][i] += z[i] = sample[i] - s->pivot[i];
        if (s->filled < MODEL_LAGS) s->first[s->filled][i] = z[i];
    }
    correlate(s, z, 0);
    if (++s->filled % PART == 0) carry(s);
    if (s->filled < BLOCK) return;
    inputs(s, s->work);
    score = *nnl_step(&network, s->memory, s->work, s->rounded);
    s->filled = 0;
    if (++s->blocks == BLOCKS) decide(s, score, to);
}

/* Samples after the last whole decision take its verdict. */
static void finish(model_state *s, const nnl_listener *to) {
    if (s->occupied) tell_event(to, s->since, s->seen, 0);
}
