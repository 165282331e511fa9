	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	slli	a0,a0,2
	add	a2,a2,a0
	li	t0,42
	fmv.w.x	ft3,zero
1:
	.rept	192
	flw	ft4,0(a2)
	addi	t1,t0,100
	fmadd.s	ft3,ft4,ft4,ft3
	xori	t2,t1,100
	.endr
	addi	t0,t0,-1
	beqz	t0,2f
	j	1b
2:
	fsw	ft3,64(a2)
	ret
	.size	kernel, .-kernel
