/* Language servers. Each has a cell of its own, in which the job lsp_serve is its client. */

/* Gives a job to the server for its argument file_path, which starts that server if need be. */
struct chan *lsp_start(struct job *job);
