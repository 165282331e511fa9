/* Output. The host does the formatting, since a real printf needs more stack than a cluster core has. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "pulp_sim/services.h"

/* These pointers are never dereferenced, because both streams go to the same console. */
FILE *const stdout = (FILE *)1, *const stderr = (FILE *)2;

#define FORWARD(last, call)                                                                                  \
    va_list values;                                                                                          \
    va_start(values, last);                                                                                  \
    int length = call;                                                                                       \
    va_end(values);                                                                                          \
    return length

int vprintf(const char *format, va_list values)
{
    return (int)PULP_SIM_CALL3(PRINT, format, values, 0);
}

int vfprintf(FILE *stream, const char *format, va_list values)
{
    (void)stream;
    return vprintf(format, values);
}

int vsnprintf(char *text, size_t size, const char *format, va_list values)
{
    return (int)PULP_SIM_CALL7(FORMAT, format, values, text, size, 0, 0, 0);
}

int vsprintf(char *text, const char *format, va_list values)
{
    return vsnprintf(text, SIZE_MAX, format, values);
}

int printf(const char *format, ...)
{
    FORWARD(format, vprintf(format, values));
}

int fprintf(FILE *stream, const char *format, ...)
{
    FORWARD(format, vfprintf(stream, format, values));
}

int snprintf(char *text, size_t size, const char *format, ...)
{
    FORWARD(format, vsnprintf(text, size, format, values));
}

int sprintf(char *text, const char *format, ...)
{
    FORWARD(format, vsprintf(text, format, values));
}

size_t fwrite(const void *data, size_t size, size_t count, FILE *stream)
{
    (void)stream;
    PULP_SIM_CALL3(WRITE, data, size * count, 0);
    return count;
}

int fputs(const char *text, FILE *stream)
{
    return fprintf(stream, "%s", text);
}

int puts(const char *text)
{
    return printf("%s\n", text);
}

int fputc(int character, FILE *stream)
{
    unsigned char byte = (unsigned char)character;
    fwrite(&byte, 1, 1, stream);
    return byte;
}

int putc(int character, FILE *stream)
{
    return fputc(character, stream);
}

int putchar(int character)
{
    return fputc(character, stdout);
}

int fflush(FILE *stream)
{
    (void)stream;
    return 0;
}
