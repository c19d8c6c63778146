/* Types, constants and prototypes that every file is taken to know. Nothing here is preprocessed. */

/* Integers. Those with a width in their name, such as uint8_t and u32, need no entry. */
typedef unsigned __intptr size_t, uintptr_t, gsize, guintptr, SIZE_T, rsize_t;
typedef __intptr ssize_t, intptr_t, ptrdiff_t, gssize, gintptr, SSIZE_T;
typedef _Bool bool, bit, __bit, sbit, __sbit;
typedef char gchar, CHAR;
typedef unsigned char u_char, uchar, guchar, UCHAR, BYTE, byte, Byte, Bytef, uint_least8_t, uint_fast8_t;
typedef volatile unsigned char sfr, __sfr;
typedef short gshort, SHORT;
typedef unsigned short u_short, ushort, gushort, USHORT, WORD, in_port_t, sa_family_t, char16_t, uint_least16_t;
typedef int gint, gboolean, INT, BOOL, pid_t, sig_atomic_t, esp_err_t, errno_t;
typedef unsigned u_int, uint, guint, UINT, uInt, uid_t, gid_t, mode_t;
typedef __int32 wchar_t;
typedef unsigned __int32 socklen_t, in_addr_t, char32_t, wint_t, DWORD, TickType_t, uint_least32_t;
typedef long glong, time_t, suseconds_t, clock_t, off_t, BaseType_t;
typedef unsigned long u_long, ulong, gulong, uLong, nfds_t, UBaseType_t;
typedef long long intmax_t, off64_t, loff_t, goffset;
typedef unsigned long long uintmax_t;
typedef float gfloat;
typedef double gdouble;
typedef void *gpointer, *PVOID, *LPVOID, VOID;
typedef const void *gconstpointer;
typedef struct _IO_FILE FILE;
typedef struct __dirstream DIR;

enum { false, true };
enum { FALSE, TRUE };
enum { pdFALSE, pdTRUE, pdFAIL = 0, pdPASS, ESP_OK = 0, ESP_FAIL = -1 };
enum { EOF = -1, EXIT_SUCCESS = 0, EXIT_FAILURE };
enum { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
enum { SEEK_SET, SEEK_CUR, SEEK_END };
enum { RAND_MAX = ~0u >> 1, FILENAME_MAX = 4096, MAXPATHLEN = 4096, FD_SETSIZE = 1024, L_tmpnam = 20 };
enum { INET_ADDRSTRLEN = 16, INET6_ADDRSTRLEN = 46, IFNAMSIZ = 16, IF_NAMESIZE = 16, NI_MAXHOST = 1025 };
enum { ETH_ALEN = 6, ETHER_ADDR_LEN = 6, ETH_HLEN = 14, ETH_FRAME_LEN = 1514, HOST_NAME_MAX = 64 };
enum { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT = 0100, O_EXCL = 0200, O_TRUNC = 01000, O_APPEND = 02000 };
enum { O_NONBLOCK = 04000, O_NOFOLLOW = 0400000, O_CLOEXEC = 02000000 };
enum { F_OK, X_OK, W_OK, R_OK = 4 };
enum { AF_UNSPEC, AF_UNIX, AF_INET, AF_INET6 = 10, PF_INET = 2 };
enum {
    EPERM = 1, ENOENT, ESRCH, EINTR, EIO, ENXIO, E2BIG, ENOEXEC, EBADF, ECHILD, EAGAIN, ENOMEM, EACCES, EFAULT,
    ENOTBLK, EBUSY, EEXIST, EXDEV, ENODEV, ENOTDIR, EISDIR, EINVAL, ENFILE, EMFILE, ENOTTY, ETXTBSY, EFBIG, ENOSPC,
    ESPIPE, EROFS, EMLINK, EPIPE, EDOM, ERANGE, EDEADLK, ENAMETOOLONG, ENOLCK, ENOSYS, ENOTEMPTY, ELOOP,
    EWOULDBLOCK = 11, ENOMSG = 42, ENODATA = 61, EPROTO = 71, EBADMSG = 74, EOVERFLOW, EILSEQ = 84, EMSGSIZE = 90,
    EOPNOTSUPP = 95, ENOTSUP = 95, EAFNOSUPPORT = 97, ECONNRESET = 104, ENOBUFS, EISCONN, ENOTCONN, ETIMEDOUT = 110,
    ECONNREFUSED, EALREADY = 114, EINPROGRESS, ECANCELED = 125
};
static void *const MAP_FAILED = (void *)-1;
static void *const nullptr = 0;

/* Library calls change these unseen. */
extern volatile int errno, optind, optopt;
extern char *volatile optarg;
extern char **environ;
extern FILE *stdin, *stdout, *stderr;
extern const char __func__[], __FUNCTION__[], __PRETTY_FUNCTION__[], __FILE__[];
extern const int __LINE__;

struct in_addr { in_addr_t s_addr; };
struct in6_addr { union { uint8_t s6_addr[16]; uint16_t s6_addr16[8]; uint32_t s6_addr32[4]; }; };
struct sockaddr_in { sa_family_t sin_family; in_port_t sin_port; struct in_addr sin_addr; uint8_t sin_zero[8]; };
struct sockaddr_in6 {
    sa_family_t sin6_family; in_port_t sin6_port; uint32_t sin6_flowinfo; struct in6_addr sin6_addr;
    uint32_t sin6_scope_id;
};
struct sockaddr_un { sa_family_t sun_family; char sun_path[108]; };
struct iovec { void *iov_base; size_t iov_len; };
struct pollfd { int fd; short events, revents; };
struct timeval { time_t tv_sec; suseconds_t tv_usec; };
struct timespec { time_t tv_sec; long tv_nsec; };
struct hostent { char *h_name, **h_aliases; int h_addrtype, h_length; char **h_addr_list; };
/* The layouts of these differ among systems, which a member of an undeclared type stands for. */
struct dirent { __varies __head; char d_name[256]; };
struct ifreq { char ifr_name[16]; __varies __tail; };
struct stat { __varies __head; mode_t st_mode; off_t st_size; time_t st_mtime; };
struct tm { int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst; __varies __tail; };

/* Control */
_Noreturn void abort(void), exit(int), _exit(int), _Exit(int), quick_exit(int), __assert_fail(), pthread_exit(void *),
    longjmp(), siglongjmp(), err(int, const char *, ...), errx(int, const char *, ...), __builtin_unreachable(void),
    __builtin_trap(void), esp_restart(void), NVIC_SystemReset(void), g_error(const char *, ...);

/* Memory */
void *malloc(size_t), *calloc(size_t, size_t), *realloc(void *, size_t), *reallocarray(void *, size_t, size_t),
    *aligned_alloc(size_t, size_t), *alloca(size_t), free(void *), *mmap(void *, size_t, int, int, int, off_t);
void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t), *memset(void *, int, size_t),
    *mempcpy(void *, const void *, size_t), *memccpy(void *, const void *, int, size_t),
    *memchr(const void *, int, size_t), *memrchr(const void *, int, size_t),
    *memmem(const void *, size_t, const void *, size_t), bzero(void *, size_t), explicit_bzero(void *, size_t),
    bcopy(const void *, void *, size_t), qsort(void *, size_t, size_t, int (*)(const void *, const void *));
int memcmp(const void *, const void *, size_t), bcmp(const void *, const void *, size_t), munmap(void *, size_t);
void *pvPortMalloc(size_t), *k_malloc(size_t), *kmalloc(size_t, unsigned), *kzalloc(size_t, unsigned),
    *g_malloc(size_t), *g_malloc0(size_t), *g_malloc_n(size_t, size_t), *g_malloc0_n(size_t, size_t),
    *g_realloc(void *, size_t);

/* Strings */
size_t strlen(const char *), strnlen(const char *, size_t), strspn(const char *, const char *),
    strcspn(const char *, const char *), strlcpy(char *, const char *, size_t), strlcat(char *, const char *, size_t),
    strftime(char *, size_t, const char *, const struct tm *), wcslen(const wchar_t *),
    mbstowcs(wchar_t *, const char *, size_t), wcstombs(char *, const wchar_t *, size_t);
char *strcpy(char *, const char *), *strncpy(char *, const char *, size_t), *stpcpy(char *, const char *),
    *strcat(char *, const char *), *strncat(char *, const char *, size_t), *strdup(const char *),
    *strndup(const char *, size_t), *strchr(const char *, int), *strrchr(const char *, int),
    *strchrnul(const char *, int), *strstr(const char *, const char *), *strcasestr(const char *, const char *),
    *strpbrk(const char *, const char *), *strtok(char *, const char *), *strtok_r(char *, const char *, char **),
    *strsep(char **, const char *), *strerror(int), *gettext(const char *);
int strcmp(const char *, const char *), strncmp(const char *, const char *, size_t),
    strcasecmp(const char *, const char *), strncasecmp(const char *, const char *, size_t),
    strcoll(const char *, const char *), wcscmp(const wchar_t *, const wchar_t *);
wchar_t *wcscpy(wchar_t *, const wchar_t *), *wcsncpy(wchar_t *, const wchar_t *, size_t),
    *wcscat(wchar_t *, const wchar_t *), *wcsncat(wchar_t *, const wchar_t *, size_t), *wcsdup(const wchar_t *),
    *wcschr(const wchar_t *, wchar_t), *wmemset(wchar_t *, wchar_t, size_t),
    *wmemcpy(wchar_t *, const wchar_t *, size_t), *wmemmove(wchar_t *, const wchar_t *, size_t),
    *fgetws(wchar_t *, int, FILE *);
int isalnum(int), isalpha(int), isblank(int), iscntrl(int), isdigit(int), isgraph(int), islower(int), isprint(int),
    ispunct(int), isspace(int), isupper(int), isxdigit(int), tolower(int), toupper(int);

/* Numbers */
int atoi(const char *), abs(int), rand(void);
long atol(const char *), labs(long), random(void), strtol(const char *, char **, int);
unsigned long strtoul(const char *, char **, int);
long long atoll(const char *), llabs(long long), strtoll(const char *, char **, int);
unsigned long long strtoull(const char *, char **, int);
double atof(const char *), strtod(const char *, char **), fabs(double), floor(double), ceil(double), round(double),
    sqrt(double), pow(double, double), exp(double), log10(double), sin(double), cos(double), fmod(double, double);
float strtof(const char *, char **), fabsf(float), sqrtf(float), roundf(float);
uint16_t htons(uint16_t), ntohs(uint16_t), be16toh(uint16_t), le16toh(uint16_t), __builtin_bswap16(uint16_t);
uint32_t htonl(uint32_t), ntohl(uint32_t), be32toh(uint32_t), le32toh(uint32_t), __builtin_bswap32(uint32_t);
uint64_t be64toh(uint64_t), le64toh(uint64_t), __builtin_bswap64(uint64_t);
void srand(unsigned);

/* Streams */
FILE *fopen(const char *, const char *), *fdopen(int, const char *), *freopen(const char *, const char *, FILE *),
    *popen(const char *, const char *), *tmpfile(void);
int printf(const char *, ...), fprintf(FILE *, const char *, ...), dprintf(int, const char *, ...),
    sprintf(char *, const char *, ...), snprintf(char *, size_t, const char *, ...),
    asprintf(char **, const char *, ...), vprintf(const char *, va_list), vfprintf(FILE *, const char *, va_list),
    vsprintf(char *, const char *, va_list), vsnprintf(char *, size_t, const char *, va_list),
    wprintf(const wchar_t *, ...), swprintf(wchar_t *, size_t, const wchar_t *, ...), scanf(const char *, ...),
    fscanf(FILE *, const char *, ...), sscanf(const char *, const char *, ...), puts(const char *),
    fputs(const char *, FILE *), putchar(int), putc(int, FILE *), fputc(int, FILE *), getchar(void), getc(FILE *),
    fgetc(FILE *), ungetc(int, FILE *), fclose(FILE *), pclose(FILE *), fflush(FILE *), feof(FILE *), ferror(FILE *),
    fileno(FILE *), fseek(FILE *, long, int);
long ftell(FILE *);
char *fgets(char *, int, FILE *), *gets(char *);
size_t fread(void *, size_t, size_t, FILE *), fwrite(const void *, size_t, size_t, FILE *);
ssize_t getline(char **, size_t *, FILE *), getdelim(char **, size_t *, int, FILE *);
void perror(const char *), syslog(int, const char *, ...), rewind(FILE *);

/* Files, sockets and processes */
ssize_t read(int, void *, size_t), write(int, const void *, size_t), pread(int, void *, size_t, off_t),
    pwrite(int, const void *, size_t, off_t), readlink(const char *, char *, size_t), recv(int, void *, size_t, int),
    recvfrom(int, void *, size_t, int, struct sockaddr *, socklen_t *), recvmsg(int, struct msghdr *, int),
    send(int, const void *, size_t, int), sendto(int, const void *, size_t, int, const struct sockaddr *, socklen_t);
int open(const char *, int, ...), creat(const char *, mode_t), close(int), dup(int), dup2(int, int), pipe(int *),
    access(const char *, int), stat(const char *, struct stat *), lstat(const char *, struct stat *),
    fstat(int, struct stat *), unlink(const char *), remove(const char *), rename(const char *, const char *),
    mkdir(const char *, mode_t), rmdir(const char *), chdir(const char *), chmod(const char *, mode_t), mkstemp(char *),
    ioctl(int, unsigned long, ...), fcntl(int, int, ...), closedir(DIR *), socket(int, int, int), listen(int, int),
    bind(int, const struct sockaddr *, socklen_t), connect(int, const struct sockaddr *, socklen_t),
    accept(int, struct sockaddr *, socklen_t *), setsockopt(int, int, int, const void *, socklen_t),
    inet_pton(int, const char *, void *), gethostname(char *, size_t), system(const char *),
    execl(const char *, const char *, ...), execlp(const char *, const char *, ...),
    execv(const char *, char *const *), execvp(const char *, char *const *), setenv(const char *, const char *, int),
    getopt(int, char *const *, const char *), usleep(unsigned);
off_t lseek(int, off_t, int);
pid_t fork(void), getpid(void), waitpid(pid_t, int *, int);
char *getenv(const char *), *getcwd(char *, size_t), *realpath(const char *, char *), *inet_ntoa(struct in_addr);
const char *inet_ntop(int, const void *, char *, socklen_t);
in_addr_t inet_addr(const char *);
DIR *opendir(const char *);
struct dirent *readdir(DIR *);
struct hostent *gethostbyname(const char *);
struct tm *localtime(const time_t *), *gmtime(const time_t *);
time_t time(time_t *);
unsigned sleep(unsigned);

/* Arduino */
enum { LOW, HIGH };
int analogRead(uint8_t), digitalRead(uint8_t);
void pinMode(uint8_t, uint8_t), digitalWrite(uint8_t, uint8_t), analogWrite(uint8_t, int), delay(unsigned long),
    delayMicroseconds(unsigned);
unsigned long millis(void), micros(void);
