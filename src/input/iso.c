#include "iso.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

static bool skip(const char **text, char one, char other) {
  const bool found = **text == one || **text == other;
  *text += found;
  return found;
}

/* NaN without `least` digits, which then spoils every sum and comparison. */
static double number(const char **text, int least, int most) {
  int value = 0, count = 0;
  for (; count < most && is_digit(**text); count++) value = 10 * value + (*(*text)++ - '0');
  return count >= least ? (double)value : NAN;
}

/* Since 1970. Years are counted from March, so that a leap day ends one. */
static int first_of_month(int year, int month) {
  const int years = year + 400 - (month < 3), months = (month + 9) % 12;
  return 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 - 865565;
}

static double time_of_day(const char **text) {
  const double hour = number(text, 1, 2), minute = skip(text, ':', ':') ? number(text, 2, 2) : NAN;
  double second = 0, digits = 0, scale = 1;
  if (skip(text, ':', ':')) {
    second = number(text, 2, 2);
    for (const bool has_point = skip(text, '.', '.'); has_point && is_digit(**text); scale *= 10)
      digits = 10 * digits + number(text, 1, 1);
  }
  const double total = 3600 * hour + 60 * minute + second + digits / scale;
  return minute < 60 && second <= 60 && total <= 86400 ? total : NAN;
}

static void read_zone(const char **text, iso_time *found) {
  skip(text, ' ', ' ');
  const double sign = **text == '-' ? -1 : 1;
  if (strncmp(*text, "UTC", 3) == 0 || **text == 'Z') {
    *text += **text == 'Z' ? 1 : 3;
    found->offset = 0;
  } else if (skip(text, '+', '-')) {
    const double hours = number(text, 2, 2);
    const bool has_minutes = skip(text, ':', ':') || is_digit(**text);
    found->offset = sign * (3600 * hours + (has_minutes ? 60 * number(text, 2, 2) : 0));
    if (isnan(found->offset)) found->local = NAN;
  }
}

iso_time parse_iso(const char *text) {
  const iso_time invalid = {.local = NAN, .offset = NAN};
  while (*text == ' ') text++;
  const double year = number(&text, 4, 4),
               month = skip(&text, '-', '/') ? number(&text, 1, 2) : NAN;
  const bool has_day = skip(&text, '-', '/');
  const double day = has_day ? number(&text, 1, 2) : 1;
  if (!(year >= 0 && month >= 1 && month <= 12 && day >= 1)) return invalid;
  const double days = first_of_month((int)year, (int)month) + day - 1;
  if (days >= first_of_month((int)year + (month == 12), (int)month % 12 + 1)) return invalid;
  iso_time found = {.local = 86400 * days, .offset = NAN};
  if (has_day && (*text == 'T' || *text == ' ') && is_digit(text[1])) {
    text++;
    found.local += time_of_day(&text);
    read_zone(&text, &found);
  }
  while (*text == ' ') text++;
  return *text ? invalid : found;
}
