#include "query/confidence.h"

#include <math.h>

static const double z95 = 1.959964;

struct sky_confidence sky_share_confidence(double share, const struct sky_sample_sums *all)
{
    if (all->squared_weights <= 0)
        return (struct sky_confidence){0, 1};

    double samples = all->weights * all->weights / all->squared_weights;
    double pull = z95 * z95 / samples;
    double centre = (share + pull / 2) / (1 + pull);
    double margin = sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull);

    return (struct sky_confidence){fmax(centre - margin, 0), fmin(centre + margin, 1)};
}
