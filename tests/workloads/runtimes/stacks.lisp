;;; Runs known chains of calls, through foreign code too, while another thread collects garbage.
(defpackage :shapes (:use :cl))

(defmacro for-seconds (seconds &body body)
  `(loop with start = (get-internal-run-time)
         while (< (- (get-internal-run-time) start) (* ,seconds internal-time-units-per-second))
         do (progn ,@body)))

(defun fib (n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))
(defun leaf (x) (* x 3))
(defun shapes::größe (x) (1+ (leaf x)))
(defun outer (n)
  (labels ((inner (i) (if (zerop i) 0 (+ (inner (1- i)) (shapes::größe i)))))
    (loop repeat n sum (inner 5))))

(sb-alien:define-alien-callable compare sb-alien:int ((a (* t)) (b (* t)))
  (declare (ignore a b))
  (- (fib 15) 610))

(defun sort-in-c ()
  (sb-alien:with-alien ((numbers (array sb-alien:int 64)))
    (sb-alien:alien-funcall
     (sb-alien:extern-alien "qsort" (function sb-alien:void (* t) sb-alien:long sb-alien:long (* t)))
     (sb-alien:alien-sap numbers) 64 4
     (sb-alien:alien-sap (sb-alien:alien-callable-function 'compare)))
    0))

;; This one is in the dynamic space, where the collector moves code.
(let ((sb-c::*compile-to-memory-space* :dynamic))
  (compile 'movable '(lambda (n) (1+ (fib n)))))

(defun make-garbage () (length (loop repeat 300000 collect (make-array 8))))

(defun main ()
  (for-seconds 0.5 (outer 10000))
  (for-seconds 0.3 (sort-in-c))
  (let ((thread (sb-thread:make-thread (lambda () (for-seconds 1 (make-garbage))))))
    (for-seconds 1 (movable 22))
    (sb-thread:join-thread thread))
  (format t "gc_seconds ~f~%" (/ sb-ext:*gc-run-time* internal-time-units-per-second)))

(main)
