;;; Stops threads for garbage collection by signals, exhausts a stack, and profiles with SIGPROF.
(require :sb-sprof)

(defun churn ()
  (loop repeat 60 sum (length (mapcar #'list (make-list 100000)))))

(defun descend (depth)
  (1+ (descend (1+ depth))))

(print (mapcar #'sb-thread:join-thread (loop repeat 2 collect (sb-thread:make-thread #'churn))))
(print (handler-case (descend 0) (storage-condition () :exhausted)))
(sb-sprof:with-profiling (:report nil) (print (churn)))
