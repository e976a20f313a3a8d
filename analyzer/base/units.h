/* Numbers as people read them: printf("%s\n", readable_bytes(1536).text). NAN gives "-". */
#ifndef PROFINJ_BASE_UNITS_H
#define PROFINJ_BASE_UNITS_H

/* Returned by value, so it lives to the end of the statement that uses it. */
struct readable {
    char text[40];
};

struct readable readable_ns(double ns);       /* "1.20 s", "35.0 ms", "98 ns" */
struct readable readable_bytes(double bytes); /* "1.50 KiB", "12 B" */
struct readable readable_count(double count); /* "1,234,567" */
struct readable readable_share(double share); /* "12.5%" for 0.125 */
struct readable readable_real(double number); /* "1.25", to three digits or more */

/* For JSON and CSV: whole numbers in full, others to 12 digits. Empty if not finite. */
struct readable data_number(double number);

#endif
