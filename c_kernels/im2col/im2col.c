/* im2col and im2row, which unfold an image into patches. A patch is the input under one position of the
 * filter. Its elements are in the order (c,kh,kw) in CHW, and (kh,kw,c) in HWC.
 *
 * The buffer is written in runs. A run has zeros for the padding, then evenly spaced pixels, then zeros
 * again. */
#include "../common/conv.h"
#include "../common/dma.h"

struct unfolding {
    struct image image;
    int channels, hwc;
    struct axis rows, columns;
    real_t *buffer;
    struct dma_batch *dma; /* NULL if the cores do the copying */
};

/* Writes one run of `length` elements at `to`. Those in `inside` come from image[origin + index * step],
 * and the others are zero. */
SPECIALISED void write_run(const struct unfolding *job, real_t *to, int length, struct range inside,
                           int origin, int step)
{
    const real_t *image = job->image.data;
    int index = 0;
    if (inside.first < inside.end) {
        for (; index < inside.first; index++)
            ((volatile real_t *)to)[index] = 0; /* volatile, or these few stores become a call of memset */
        if (job->dma)
            dma_start(job->dma, PI_CL_DMA_DIR_EXT2LOC, image + (origin + index * step), to + index,
                      inside.end - index, sizeof(real_t), step * sizeof(real_t));
        else
            for (; index < inside.end; index++)
                to[index] = image[origin + index * step];
        index = inside.end;
    }
    for (; index < length; index++)
        ((volatile real_t *)to)[index] = 0;
}

static struct range if_inside(const struct axis *rows, int row, struct range run)
{
    return row >= 0 && row < rows->in ? run : (struct range){0, 0};
}

/* Writes each patch as a column. A run is one tap of one channel, along a row of outputs. */
static void patches_to_columns(const struct unfolding *job)
{
    const struct axis rows = job->rows, columns = job->columns;
    const struct image image = job->image;
    int taps = rows.taps * columns.taps;
    struct range mine = my_share(job->channels * taps);
    for (int item = mine.first; item < mine.end; item++) {
        int c = job->hwc ? item % job->channels : item / taps;
        int tap = job->hwc ? item / job->channels : item - c * taps;
        int u = tap / columns.taps, v = tap - u * columns.taps;
        struct range js = outputs_of_tap(&columns, v);
        real_t *to = job->buffer + item * rows.out * columns.out;
        for (int i = 0; i < rows.out; i++, to += columns.out) {
            int row = input_of(&rows, i, u);
            int origin = c * image.channel + row * image.row + input_of(&columns, 0, v) * image.column;
            write_run(job, to, columns.out, if_inside(&rows, row, js), origin, columns.stride * image.column);
        }
        if (job->dma)
            dma_finish(job->dma);
    }
}

/* Writes each patch as a row. A run is one row of the window, for one channel in CHW and for all channels
 * in HWC. */
static void patches_to_rows(const struct unfolding *job)
{
    const struct axis rows = job->rows, columns = job->columns;
    const struct image image = job->image;
    int planes = job->hwc ? 1 : job->channels, length = columns.taps * image.column;
    struct range mine = my_share(rows.out * columns.out);
    real_t *to = job->buffer + mine.first * planes * rows.taps * length;
    for (int item = mine.first; item < mine.end; item++) {
        int i = item / columns.out, j = item - i * columns.out;
        struct range vs = taps_of_output(&columns, j), run = {vs.first * image.column, vs.end * image.column};
        for (int c = 0; c < planes; c++)
            for (int u = 0; u < rows.taps; u++, to += length) {
                int row = input_of(&rows, i, u);
                int origin = c * image.channel + row * image.row + input_of(&columns, j, 0) * image.column;
                write_run(job, to, length, if_inside(&rows, row, run), origin, 1);
            }
        if (job->dma)
            dma_finish(job->dma);
    }
}

/* Returns the pixel that a tap reads at a position, in an image that is dilated by `stride`. Returns -1 if
 * the tap falls between pixels or outside the image. */
static int dilated_index(const struct axis *axis, int position, int tap)
{
    int at = position + tap - axis->pad;
    return at >= 0 && at % axis->stride == 0 && at / axis->stride < axis->in ? at / axis->stride : -1;
}

/* Writes the patches of dy for a strided layer. That dy is dilated with zeros, so there are no runs, and
 * the cores copy it without the DMA. */
static void dilated_patches(const struct unfolding *job, int patch_to_row)
{
    const struct axis *rows = &job->rows, *columns = &job->columns;
    int taps = rows->taps * columns->taps, positions = rows->out * columns->out;
    int position_step = patch_to_row ? job->channels * taps : 1, element_step = patch_to_row ? 1 : positions;
    int channel_step = (job->hwc ? 1 : taps) * element_step;
    int tap_step = (job->hwc ? job->channels : 1) * element_step;
    struct range mine = my_share(positions);
    for (int item = mine.first; item < mine.end; item++) {
        real_t *to = job->buffer + item * position_step;
        for (int u = 0; u < rows->taps; u++) {
            int i = dilated_index(rows, item / columns->out, u);
            for (int v = 0; v < columns->taps; v++, to += tap_step) {
                int j = dilated_index(columns, item % columns->out, v);
                for (int c = 0; c < job->channels; c++)
                    to[c * channel_step] = i < 0 || j < 0 ? (real_t)0 : *pixel(&job->image, c, i, j);
            }
        }
    }
}

/* Returns the axis of a window that slides over dy and has one position for each input pixel. */
static struct axis backwards(const struct axis *axis)
{
    return (struct axis){axis->out, axis->in, axis->taps, axis->stride, axis->taps - 1 - axis->pad};
}

/* Unfolds x[cin,h,w] into buffer[cin*kh*kw,ho*wo]. For the input gradient, it unfolds dy[cout,ho,wo] into
 * buffer[cout*kh*kw,h*w]. With `patch_to_row`, the buffer is transposed. Every core calls it. */
void conv_unfold(const struct conv *conv, enum step step, real_t *buffer, int patch_to_row, int use_dma)
{
    struct dma_batch dma;
    dma.pending = 0;
    struct unfolding job = {
        conv->x, conv->cin, conv->hwc, conv->rows, conv->columns, buffer, use_dma ? &dma : NULL};
    if (step == INPUT_GRAD) {
        job.image = conv->y;
        job.channels = conv->cout;
        job.rows = backwards(&conv->rows);
        job.columns = backwards(&conv->columns);
    }
    if (step == INPUT_GRAD && (job.rows.stride > 1 || job.columns.stride > 1))
        dilated_patches(&job, patch_to_row);
    else if (patch_to_row)
        patches_to_rows(&job);
    else
        patches_to_columns(&job);
}

static void unfold(const struct im2col_args *args, int patch_to_row)
{
    enum step step = args->mod ? INPUT_GRAD : FORWARD;
    struct conv conv;
    conv.rows.stride = args->stride_h;
    conv.rows.pad = args->Upad;
    conv.columns.stride = args->stride_w;
    conv.columns.pad = args->Lpad;
    conv.hwc = args->HWC;
    conv.depthwise = 0;
    conv.groups = 1;
    conv_bind(&conv, step, args->input, args->c, args->output);
    conv_unfold(&conv, step, args->pBuffer, patch_to_row, args->USE_DMA);
}

/* Unfolds x[cin,h,w] into pBuffer[cin*kh*kw,ho*wo], with one patch in each column. With `mod`, it unfolds
 * dy[cout,ho,wo] into pBuffer[cout*kh*kw,h*w]. Every core calls it. */
void pulp_im2col_fp32(void *args)
{
    unfold(args, 0);
}

/* Unfolds x[cin,h,w] into pBuffer[ho*wo,cin*kh*kw], with one patch in each row. With `mod`, it unfolds
 * dy[cout,ho,wo] into pBuffer[h*w,cout*kh*kw]. Every core calls it. */
void pulp_im2row_fp32(void *args)
{
    unfold(args, 1);
}
