// Joins its arguments into one name, after expanding them.
#define PASTE_4(a, b, c, d) PASTE_4_EXPANDED(a, b, c, d)
#define PASTE_4_EXPANDED(a, b, c, d) a##b##c##d
