; porch -- hall -- gallery -- vault (locked)
;           |
;        library -- attic
;
; The agent is told neither the :fails nor the :reveals section. It has to find the key, and to keep trying the lock.
(define (problem the-crown)
  (:domain vault)
  (:requirements :fallible-actions :revealables :multiple-goals)
  (:objects porch hall gallery vault library attic - room
            brass-key - key
            atlas crown - treasure)
  (:fails (:action (unlock vault gallery brass-key) :on 0.6 (locked vault)))
  (:reveals (when (in attic) (lies-in brass-key attic))
            (when (in vault) (lies-in crown vault)))
  (:init (in porch)
         (door porch hall) (door hall gallery) (door gallery vault) (door hall library) (door library attic)
         (locked vault) (opens brass-key vault)
         (lies-in atlas library))
  (:goals (has atlas)
          (and (has crown) (in porch))))
