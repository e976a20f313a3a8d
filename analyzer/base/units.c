#include "analyzer/base/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/base/alloc.h"

static const struct readable unknown = {"-"};

/* Above this, a number is not printed digit by digit. */
static const double huge = 1e21;

static int decimals_for_three_digits(double number)
{
    return fabs(number) < 9.995 ? 2 : fabs(number) < 99.95 ? 1 : 0;
}

static struct readable scaled(double number, double step, const char *const *units, size_t count)
{
    if (!isfinite(number))
        return unknown;
    size_t unit = 0;
    for (; unit + 1 < count && fabs(number) >= 999.5; unit++)
        number /= step;
    struct readable result;
    int decimals = unit == 0 && number == rint(number) ? 0 : decimals_for_three_digits(number);
    if (fabs(number) >= huge)
        snprintf(result.text, sizeof(result.text), "%.3g %s", number, units[unit]);
    else
        snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, number, units[unit]);
    return result;
}

struct readable readable_ns(double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return ns == 0 ? (struct readable){"0"} : scaled(ns, 1000, units, ARRAY_LENGTH(units));
}

struct readable readable_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    return scaled(rint(bytes) + 0.0, 1024, units, ARRAY_LENGTH(units));
}

struct readable readable_count(double count)
{
    if (!isfinite(count) || fabs(count) >= huge)
        return readable_real(count);
    struct readable digits = data_number(fabs(rint(count)));
    struct readable result = {""};
    char *end = result.text;
    if (rint(count) < 0)
        *end++ = '-';
    size_t length = strlen(digits.text);
    for (size_t i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits.text[i];
    }
    return result;
}

struct readable readable_share(double share)
{
    if (!isfinite(share))
        return unknown;
    struct readable result;
    snprintf(result.text, sizeof(result.text), fabs(share) < huge ? "%.1f%%" : "%.3g%%",
             share * 100);
    return result;
}

struct readable readable_real(double number)
{
    if (!isfinite(number))
        return unknown;
    struct readable result;
    if (fabs(number) >= huge || fabs(number) < 0.1)
        snprintf(result.text, sizeof(result.text), "%.3g", number);
    else
        snprintf(result.text, sizeof(result.text), "%.*f", decimals_for_three_digits(number),
                 number);
    return result;
}

struct readable data_number(double number)
{
    struct readable result = {""};
    if (number == rint(number) && fabs(number) < huge)
        snprintf(result.text, sizeof(result.text), "%.0f", number + 0.0);
    else if (isfinite(number))
        snprintf(result.text, sizeof(result.text), "%.12g", number);
    return result;
}
