/* Conditional mutual information in bits, between an input and an output given a past. */
#ifndef CITS_INFORMATION_H
#define CITS_INFORMATION_H

#include "words.h"

typedef struct {
  double bits, windows;
  double df; /* per past, the occupied rows less one times the occupied columns less one */
} information;

/* Counts are [past][input][output]. `scratch` has room for the outputs. */
information table_information(const int *table, int pasts, int inputs, int outputs, int *scratch);

/* A target's pasts and outputs, arranged so that an input can meet them at any shift. */
typedef struct {
  int rows;
  word_ids past, output;
  word_scratch scratch;
  int *table, *cell, cell_inputs; /* the dense way, and each row's place in the table */
  int *sorted, n_sorted;          /* the sparse way: rows by past, then output; -1 until needed */
  int *met;                       /* the inputs of the sorted rows */
  int *in_past, *in_cell;         /* counts per input */
} receiver;

receiver receiver_new(job *work, int rows);

/* Call this after `past` is set. */
void receiver_prepare(receiver *self, const timeline *line, term output);

/* With each row's input taken `shift` rows earlier, around the end of the series. */
information shifted_information(receiver *self, const word_ids *input, int shift);

/* `terms` are `n_past` terms, then the input's, then the output. */
information conditional_information(job *work, const timeline *line, term_list terms, int n_past);

#endif
