/* Floating point in baseline SSE2: a matrix product, a five-point stencil and an n-body run. */
#include <math.h>
#include <stdio.h>

enum {
    N = 400,
    BODIES = 256,
    PRODUCTS = 14,
    STEPS = 840
};

static double a[N][N], b[N][N], c[N][N];
static double position[BODIES][3], velocity[BODIES][3];

static void multiply(void)
{
    for (int i = 0; i < N; i++)
        for (int k = 0; k < N; k++)
            for (int j = 0; j < N; j++)
                c[i][j] += a[i][k] * b[k][j];
}

static inline void smooth(double to[N][N], double from[N][N])
{
    for (int i = 1; i < N - 1; i++)
        for (int j = 1; j < N - 1; j++)
            to[i][j] = .25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

static void attract(int body, int other)
{
    double distance[3];
    double square = .01;
    for (int k = 0; k < 3; k++) {
        distance[k] = position[other][k] - position[body][k];
        square += distance[k] * distance[k];
    }
    double pull = 1e-5 / (square * sqrt(square));
    for (int k = 0; k < 3; k++)
        velocity[body][k] += distance[k] * pull;
}

static void move_bodies(void)
{
    for (int i = 0; i < BODIES; i++)
        for (int j = 0; j < BODIES; j++)
            attract(i, j);
    for (int i = 0; i < BODIES; i++)
        for (int k = 0; k < 3; k++)
            position[i][k] += velocity[i][k] * .01;
}

int main(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            a[i][j] = sin(i + j * .1);
            b[i][j] = cos(i * .3 - j);
        }
    for (int round = 0; round < PRODUCTS; round++)
        multiply();
    for (int step = 0; step < STEPS; step++) {
        smooth(b, a);
        smooth(a, b);
    }
    for (int i = 0; i < BODIES; i++)
        for (int k = 0; k < 3; k++)
            position[i][k] = sin(i * 3. + k * k);
    for (int step = 0; step < STEPS; step++)
        move_bodies();
    printf("%.4f %.4f %.4f\n", c[7][9], a[200][200], position[3][1]);
    return 0;
}
