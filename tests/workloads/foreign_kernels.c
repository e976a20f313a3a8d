/*
 * Spends its time in libraries of hand-written assembly: foreign_kernels MS KERNEL...
 * Each kernel runs in a function named via_KERNEL, and prints the CPU time that it took.
 */
#include <cblas.h>
#include <gmp.h>
#include <openssl/bn.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include "workload.h"

enum {
    SIDE = 384,
    CELLS = SIDE * SIDE,
};

static double a[CELLS], b[CELLS], c[CELLS];
static float singles[3][CELLS];
static unsigned char bytes[3 * CELLS], output[3 * CELLS + 64];
static mpz_t small, large, result;

#define KERNEL(name, ...)                 \
    static NOINLINE void via_##name(void) \
    {                                     \
        __VA_ARGS__;                      \
        KEEP(0);                          \
    }

KERNEL(plain, SPIN_BRIEFLY())
KERNEL(dgemm, cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, SIDE, SIDE, SIDE, 1, a, SIDE,
                          b, SIDE, 0, c, SIDE))
KERNEL(sgemm, cblas_sgemm(CblasColMajor, CblasNoTrans, CblasTrans, SIDE, SIDE, SIDE, 1, singles[0],
                          SIDE, singles[1], SIDE, 0, singles[2], SIDE))
KERNEL(zgemm, cblas_zgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, SIDE / 2, SIDE / 2, SIDE / 2,
                          a, a, SIDE, b, SIDE, a, c, SIDE / 2))
KERNEL(dtrsm, cblas_dcopy(CELLS, b, 1, c, 1),
       cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, SIDE, SIDE, 1, a,
                   SIDE, c, SIDE))
KERNEL(dgemv,
       for (int i = 0; i < 50; i++) cblas_dgemv(CblasColMajor, i % 2 ? CblasTrans : CblasNoTrans,
                                                SIDE, SIDE, 1, a, SIDE, b, 1, 0, c, 1))
KERNEL(ddot,
       for (int i = 0; i < 50; i++) c[0] = cblas_ddot(CELLS, a, 1, b, 1) + cblas_dnrm2(CELLS, a, 1))
KERNEL(multiply, mpz_mul(result, large, large), mpz_tdiv_q(result, result, small))
KERNEL(power, mpz_powm(result, large, small, small), mpz_gcd(result, large, small))
KERNEL(small_numbers, for (int i = 0; i < 2000; i++) mpz_fib_ui(result, 200 + i))

static inline __attribute__((always_inline)) void digest(const EVP_MD *kind)
{
    CHECK(EVP_Digest(bytes, sizeof(bytes), output, NULL, kind, NULL));
}

static inline __attribute__((always_inline)) void encrypt_with(const EVP_CIPHER *kind)
{
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int size;
    CHECK(EVP_EncryptInit(context, kind, bytes, bytes));
    CHECK(EVP_EncryptUpdate(context, output, &size, bytes, sizeof(bytes)));
    EVP_CIPHER_CTX_free(context);
}

KERNEL(digests, digest(EVP_md5()), digest(EVP_sha1()), digest(EVP_sha256()), digest(EVP_sha512()),
       digest(EVP_sha3_256()))
KERNEL(ciphers, encrypt_with(EVP_aes_128_gcm()), encrypt_with(EVP_aes_256_cbc()),
       encrypt_with(EVP_aes_128_ctr()), encrypt_with(EVP_chacha20_poly1305()))

static NOINLINE void via_public_keys(void)
{
    BN_CTX *context = BN_CTX_new();
    BIGNUM *modulus = BN_bin2bn(bytes, 256, NULL), *value = BN_bin2bn(bytes + 256, 255, NULL);
    CHECK(BN_set_bit(modulus, 0) && BN_mod_exp(value, value, modulus, modulus, context));
    CHECK(BN_mod_exp_mont_consttime(value, value, modulus, modulus, context, NULL));
    for (int i = 0; i < 20; i++) {
        EVP_PKEY_free(EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256"));
        EVP_PKEY_free(EVP_PKEY_Q_keygen(NULL, NULL, "X25519"));
    }
    BN_free(modulus);
    BN_free(value);
    BN_CTX_free(context);
    KEEP(0);
}

static NOINLINE void via_jpeg(void)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct packer = {.err = jpeg_std_error(&errors)};
    struct jpeg_decompress_struct unpacker = {.err = &errors};
    unsigned char *packed = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&packer);
    jpeg_mem_dest(&packer, &packed, &size);
    packer.image_width = packer.image_height = SIDE;
    packer.input_components = 3;
    packer.in_color_space = JCS_RGB;
    jpeg_set_defaults(&packer);
    jpeg_start_compress(&packer, TRUE);
    while (packer.next_scanline < SIDE)
        jpeg_write_scanlines(&packer, &(JSAMPROW){bytes + packer.next_scanline * SIDE * 3}, 1);
    jpeg_finish_compress(&packer);
    jpeg_destroy_compress(&packer);

    jpeg_create_decompress(&unpacker);
    jpeg_mem_src(&unpacker, packed, size);
    jpeg_read_header(&unpacker, TRUE);
    jpeg_start_decompress(&unpacker);
    while (unpacker.output_scanline < SIDE)
        jpeg_read_scanlines(&unpacker, &(JSAMPROW){output}, 1);
    jpeg_destroy_decompress(&unpacker);
    free(packed);
    KEEP(0);
}

#define ROW(name)         \
    {                     \
#name, via_##name \
    }
static struct {
    const char *name;
    void (*run)(void);
} kernels[] = {ROW(plain),   ROW(dgemm),   ROW(sgemm),       ROW(zgemm), ROW(dtrsm),
               ROW(dgemv),   ROW(ddot),    ROW(multiply),    ROW(power), ROW(small_numbers),
               ROW(digests), ROW(ciphers), ROW(public_keys), ROW(jpeg)};

static void fill(void)
{
    for (int i = 0; i < CELLS; i++)
        a[i] = b[i] = singles[0][i] = singles[1][i] = 1.0F / (float)(SIDE + i % 97);
    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = (unsigned char)(i / 5 + i * i % 29 + 1);
    mpz_inits(small, large, result, NULL);
    mpz_ui_pow_ui(small, 3, 1300);
    mpz_ui_pow_ui(large, 7, 100000);
}

int main(int count, char **arguments)
{
    fill();
    for (int i = 2; i < count; i++) {
        size_t k = 0;
        while (strcmp(kernels[k].name, arguments[i]) != 0)
            CHECK(++k < sizeof(kernels) / sizeof(*kernels));
        int64_t start = thread_cpu_ns();
        FOR_CPU_MS(atol(arguments[1]))
        kernels[k].run();
        print_truth(kernels[k].name, (double)(thread_cpu_ns() - start));
    }
    return 0;
}
